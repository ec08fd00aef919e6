"""The updates in which a stack takes in a cluster that another stack of ours has made."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import pulumi

from pulumi_kops import layout
from pulumi_kops.adoption import kinds
from pulumi_kops.adoption.finders import CLOUDFORMATION_STACK, FINDERS, LAUNCH_TEMPLATE, RELEASE
from pulumi_kops.adoption.importing import (
    SAME_PROGRAM,
    KnownInputs,
    UnknownInput,
    found,
    import_options,
)
from pulumi_kops.adoption.managers import release_fields
from pulumi_kops.adoption.ticket import HELM_RECORDS, Ticket
from pulumi_kops.agent.generations import ROTATION
from pulumi_kops.aws import lookups
from pulumi_kops.errors import KopsError
from pulumi_kops.lifecycle.handle import access_now
from pulumi_kops.ops.access import inventory
from pulumi_kops.ops.access.account import explained, ignoring, tags_of
from pulumi_kops.ops.access.connection import Connection
from pulumi_kops.ops.access.handle import ClusterHandle
from pulumi_kops.ops.guard.owner import recorded_owner
from pulumi_kops.ops.health.templates import Templates
from pulumi_kops.plugins.extension import Extension
from pulumi_kops.references import awaited

Args = pulumi.ResourceTransformationArgs


class Recovery:
    """The guard's memory went with the state, so the spec is held against the cluster itself."""

    def __init__(
        self, parent: pulumi.Resource, extension: Extension, ticket: Ticket, *, imported: bool
    ) -> None:
        self._parent, self._spec = parent, extension.spec
        self._ticket, self._imported = ticket, imported
        self._endpoint: pulumi.Input[str] = ""
        self._once_declared: list[Callable[[], object]] = []
        if keyed := [plugin.name for plugin in extension.plugins if plugin.key_pairs]:
            raise KopsError(
                f"{self._spec.name} cannot be adopted: the key pairs of the plugins "
                f"{', '.join(keyed)} exist only in the former state. Fix: take those plugins out "
                "with the former stack, or rebuild the cluster."
            )
        with explained(self._spec.name):
            self._refuse_undeclared_groups()

    def changes(self, args: Args) -> tuple[dict[str, Any], pulumi.ResourceOptions]:
        """The inputs and options that one of the cluster's resources gets."""
        self.catch_up()
        with explained(f"cannot adopt {args.name}"):
            if args.type_ == RELEASE and _holds_secret(args.props):
                self._forget_release(args)
                return {}, pulumi.ResourceOptions()
            if args.type_ == CLOUDFORMATION_STACK and _holds_secret(args.props):
                raise KopsError(
                    f"{args.name} cannot be adopted: its template or its parameters hold a secret, "
                    "which an import would write to the state as plain text. Fix: take the plugin "
                    "out with the former stack, or rebuild the cluster."
                )
            if args.type_ in FINDERS:
                id_ = found(self.cluster.aws, args)
                if args.type_ == LAUNCH_TEMPLATE:
                    self._refuse_other_revision(args, id_)
                return {}, import_options(args.type_, id_, imported=self._imported)
            if not kinds.is_made_again(args.type_):
                raise KopsError(f"{args.name} cannot be adopted: a {args.type_} cannot be found")
            self._prepare(args)
        return {"automatic": False} if args.type_ in kinds.ROLLS else {}, pulumi.ResourceOptions()

    def catch_up(self) -> None:
        """With what had to wait until the resource before was declared."""
        while self._once_declared:
            self._once_declared.pop()()

    def _forget_release(self, args: Args) -> None:
        """An import would write its values to the state as plain text, so it is installed again.

        Helm then takes over the objects that exist, since they name the release.
        """
        if pulumi.runtime.is_dry_run():
            return
        api, inputs = self._owned.kubernetes, KnownInputs(args)
        path = f"/api/v1/namespaces/{inputs['namespace']}/secrets"
        for record in list(api.each(path, labelSelector=f"{HELM_RECORDS},name={inputs['name']}")):
            if record["metadata"]["uid"] in self._ticket.helm_records:
                api.request("DELETE", f"{path}/{record['metadata']['name']}")

    def _prepare(self, args: Args) -> None:
        if args.type_ == kinds.API_READY:
            self._endpoint = args.props["endpoint"]
        elif args.type_ == kinds.GUARD:
            self._refuse_other_phase(awaited(args.props["facts"]).value)
        elif pulumi.runtime.is_dry_run():
            if args.type_ == kinds.KEY_GUARD and not self._imported:
                # What it is going to store. Revisions depend on it, and a preview must judge them.
                known = pulumi.Output.from_input(args.props["certificates"])
                self._once_declared.append(lambda: setattr(args.resource, "certificates", known))
        elif not self._imported:
            self._make_way(args)

    def _make_way(self, args: Args) -> None:
        inputs = KnownInputs(args)
        if args.type_ == kinds.KEY_PAIR:
            self._delete_former_pair(inputs["key_name"])
            # No later refusal may end the program while machines cannot be launched.
            self._once_declared.append(lambda: awaited(args.resource.urn))
        elif args.type_.startswith("kubernetes:"):
            api = self._owned.kubernetes
            release_fields(api, inputs["apiVersion"], inputs["kind"], inputs["metadata"])

    def _delete_former_pair(self, name: str) -> None:
        """No provider can import one. Its successor has the same name and the same key."""
        ec2 = self._owned.aws.ec2
        with ignoring("InvalidKeyPair.NotFound"):
            for pair in ec2.describe_key_pairs(KeyNames=[name])["KeyPairs"]:
                if pair["KeyPairId"] in self._ticket.key_pairs:
                    ec2.delete_key_pair(KeyName=name)

    @cached_property
    def cluster(self) -> Connection:
        name, region = self._spec.name, self._spec.region
        access, id_ = access_now(self._parent), awaited(lookups.account_id(self._parent)).value
        if not (access and id_):
            raise KopsError(
                f"{name} cannot be adopted while its AWS provider's settings are unknown. Fix: "
                "give the provider plain values until the adoption is done."
            )
        bucket = layout.bucket_name(name, id_, region)
        return Connection(
            ClusterHandle(name=name, region=region, account_id=id_, access=access, bucket=bucket)
        )

    @property
    def _owned(self) -> Connection:
        """For changing the cluster."""
        cluster = self.cluster
        if endpoint := awaited(self._endpoint).value:
            cluster.handle = cluster.handle.model_copy(update={"endpoint": endpoint})
        owner = recorded_owner(cluster.aws, cluster.name)
        if not owner or owner.adoption != self._ticket.id:
            raise KopsError(f"{cluster.name} is not this stack's yet. Fix: leave out --target.")
        return cluster

    def _refuse_undeclared_groups(self) -> None:
        tags = map(tags_of, inventory.autoscaling_groups(self.cluster.aws, self._spec.name))
        living = {each.get(layout.GROUP_TAG) for each in tags if layout.NODE_GROUP_TAG not in each}
        if missing := sorted(filter(None, living - self._spec.groups_by_name.keys())):
            raise KopsError(f"the spec lacks the cluster's groups {missing}. {SAME_PROGRAM}")

    def _refuse_other_phase(self, facts: dict[str, Any]) -> None:
        if facts.get("asleep"):
            raise KopsError("operations: a cluster is adopted awake. Fix: set `asleep` afterwards.")
        if (stages := self._ticket.keys.get(ROTATION, "")) != facts.get("rotation", ""):
            raise KopsError(
                f"the cluster's keys are at {stages or 'their first generation'}, and `rotation` "
                f"says otherwise. {SAME_PROGRAM}"
            )

    def _refuse_other_revision(self, args: Args, id_: str) -> None:
        try:
            tags = next(each["tags"] for each in KnownInputs(args)["tag_specifications"])
        except UnknownInput:
            return  # the update will know
        used = {"LaunchTemplate": {"LaunchTemplateId": id_, "Version": "$Latest"}}
        living = Templates(self.cluster.aws).of_group(used)
        if living and living.tags.get(layout.REVISION_TAG) != tags[layout.REVISION_TAG]:
            raise KopsError(
                f"the spec describes other machines than {tags[layout.GROUP_TAG]} has, which are "
                f"{living.data.get('InstanceType')} with the image {living.data.get('ImageId')}. "
                f"{SAME_PROGRAM} If the image's name now finds a newer one, set `image` to that id."
            )


def _holds_secret(inputs: Any) -> bool:
    return awaited(inputs).secret
