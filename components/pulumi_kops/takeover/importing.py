"""The first update of a move, which imports what kOps has made and creates the rest."""

from contextlib import suppress
from typing import Any

import pulumi

from pulumi_kops.adoption.finders import FINDERS
from pulumi_kops.adoption.importing import NotFound, UnknownInput, found
from pulumi_kops.adoption.recovery import Args, Recovery
from pulumi_kops.errors import KopsError
from pulumi_kops.ops.access.account import explained, ignoring

# A second one of these would be an empty or a useless twin.
_NEVER_CREATED = (
    "aws:autoscaling/group:Group",
    "aws:ebs/volume:Volume",
    "aws:ec2/natGateway:NatGateway",
    "aws:ec2/securityGroup:SecurityGroup",
    "aws:ec2/subnet:Subnet",
    "aws:ec2/vpc:Vpc",
    "aws:lb/loadBalancer:LoadBalancer",
)
_BUCKET = "aws:s3/bucket:Bucket"


class Importing(Recovery):
    def changes(self, args: Args) -> tuple[dict[str, Any], pulumi.ResourceOptions]:
        if args.type_ not in FINDERS:
            return super().changes(args)
        self.catch_up()
        id_ = None
        # Writing a bucket's setting again harms nothing, and a new bucket has none to import.
        if args.type_ == _BUCKET or not args.type_.startswith("aws:s3/"):
            with explained(f"cannot import {args.name}"), suppress(UnknownInput):
                id_ = self._found(args)
        return {}, pulumi.ResourceOptions(import_=id_)

    def _found(self, args: Args) -> str | None:
        try:
            with ignoring("NoSuchBucket"):  # nor is there a KMS key then
                return found(self.cluster.aws, args)
        except NotFound as error:
            if args.type_ in _NEVER_CREATED:
                raise KopsError(
                    f"kOps has made no {error.kind} for {args.name}. Fix: use the spec that "
                    "`pulumi-kops adopt` has written, and change it after this update."
                ) from None
        return None
