"""What a `Cluster` does differently, for good, in a stack that has adopted it."""

from collections.abc import Sequence
from typing import Any

import pulumi
import pulumi_aws as aws
from pulumi.dynamic.dynamic import PROVIDER_KEY, serialize_provider

from pulumi_kops.adoption import kinds
from pulumi_kops.adoption.guard import AdoptingGuardProvider
from pulumi_kops.adoption.importing import engine_updates_what_it_imports
from pulumi_kops.adoption.recovery import Recovery
from pulumi_kops.adoption.ticket import Ticket, config_key
from pulumi_kops.aws import lookups
from pulumi_kops.aws.store import WITHOUT_DEFAULT_TAGS
from pulumi_kops.component import child_of
from pulumi_kops.errors import KopsError
from pulumi_kops.ops.saved_keys import SavedKeys
from pulumi_kops.plugins.extension import Extension

# A program cannot read its state, so marks in the bucket say how far the adoption has come.
_IMPORTED, _SETTLED = "imported", "settled"


class Adoption:
    """A transformation for all of the cluster's children."""

    def __init__(self, parent: pulumi.Resource, extension: Extension, ticket: Ticket) -> None:
        self._parent, self._spec, self._ticket = parent, extension.spec, ticket
        self.keys = SavedKeys(self._spec.name, self._ticket.keys)
        self._recovery: Recovery | None = None
        self._marks = [_IMPORTED, _SETTLED]
        if not self._has(_SETTLED):
            self._recovery = self._importer(extension)
        parent._transformations = [*(parent._transformations or []), self]

    def __call__(
        self, args: pulumi.ResourceTransformationArgs
    ) -> pulumi.ResourceTransformationResult:
        inputs, options = self._lasting_inputs(args), args.opts.merge(self._lasting_options(args))
        if self._recovery and isinstance(args.resource, pulumi.CustomResource):
            passing, added = self._recovery.changes(args)
            inputs, options = inputs | passing, options.merge(added)
        return pulumi.ResourceTransformationResult({**args.props, **inputs}, options)

    def finish(
        self,
        name: str,
        handle: pulumi.Output[dict[str, Any]],
        bucket: pulumi.Input[str],
        everything: Sequence[pulumi.Resource],
    ) -> None:
        self._recovery = None  # a child that comes later is the user's
        for mark in self._marks:
            aws.s3.BucketObjectv2(
                f"{name}-{mark}",
                bucket=bucket,
                key=self._key(mark),
                content=mark,
                server_side_encryption="AES256",
                override_provider=WITHOUT_DEFAULT_TAGS,
                # Kept, or an update after a failed destroy would begin to import again.
                opts=child_of(self._parent, depends_on=[*everything], retain_on_delete=True),
            )

    def _importer(self, extension: Extension) -> Recovery:
        imported = self._has(_IMPORTED)
        if not (imported or engine_updates_what_it_imports()):
            self._marks = [_IMPORTED]
            pulumi.log.warn("this Pulumi only imports; run `pulumi up` once more", self._parent)
        return Recovery(self._parent, extension, self._ticket, imported=imported)

    def _lasting_options(self, args: pulumi.ResourceTransformationArgs) -> pulumi.ResourceOptions:
        return pulumi.ResourceOptions()

    def _lasting_inputs(self, args: pulumi.ResourceTransformationArgs) -> dict[str, Any]:
        if args.type_ == kinds.GUARD:
            owner: Any = args.props["owner"]
            return {
                PROVIDER_KEY: serialize_provider(AdoptingGuardProvider()),
                "owner": {**owner, "adoption": self._ticket.id},
                "former_owner": self._ticket.former_owner,
            }
        if args.type_ == kinds.UPKEEP:
            return {"adoption": self._ticket.id}
        if args.type_ == kinds.KUBERNETES_PROVIDER:
            return {"upsert_existing_objects": "true"}
        return {}

    def _key(self, mark: str) -> str:
        return f"adoptions/{self._ticket.id}/{mark}"

    def _has(self, mark: str) -> bool:
        name, region = self._spec.name, self._spec.region
        if lookups.region(self._parent) is None:  # a preview that knows no provider asks nothing
            return True
        try:
            return lookups.is_stored(self._parent, name, region, self._key(mark))
        except KopsError as error:
            if "NoSuchBucket" not in str(error):
                raise
        self._refuse_absent_bucket()
        return False

    def _refuse_absent_bucket(self) -> None:
        name, region = self._spec.name, self._spec.region
        raise KopsError(
            f"this stack has adopted {name}, but this account has no such cluster in {region}. "
            "Fix: use the cluster's account; or, to build a new cluster, run "
            f"`pulumi config rm {config_key(name)}`."
        )
