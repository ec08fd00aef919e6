"""Makes a resource import what it declares, whichever tool has made that."""

from collections.abc import Iterator, Mapping
from typing import Any

import pulumi
from pulumi.runtime.proto.resource_pb2 import RESOURCE_MONITOR_FEATURE_RESOURCE_HOOKS
from pulumi.runtime.settings import monitor_supports_feature

from pulumi_kops.adoption.finders import FINDERS, IDENTITY_PROVIDER, RELEASE, RENAMED_BY_IMPORT
from pulumi_kops.errors import KopsError
from pulumi_kops.ops.access.account import Account
from pulumi_kops.references import awaited

SAME_PROGRAM = (
    "Fix: adopt the cluster with the program, the spec and the release of pulumi-kops that last "
    "updated it, and change them afterwards."
)


class UnknownInput(KopsError):
    pass


class NotFound(KopsError):
    def __init__(self, kind: str, name: str) -> None:
        super().__init__(f"the cluster has no {kind} for {name}. {SAME_PROGRAM}")
        self.kind = kind


class KnownInputs(Mapping[str, Any]):
    """Waits only for those that are read, and so only for the resources that they come from."""

    def __init__(self, args: pulumi.ResourceTransformationArgs) -> None:
        self._name, self._props = args.name, args.props

    def __getitem__(self, key: str) -> Any:
        answer = awaited(self._props[key])
        if not answer.known:
            raise UnknownInput(
                f"{self._name} cannot be looked for, since its {key} comes from a resource that "
                "the stack does not have. Fix: import that one too, and leave out --target."
            )
        return answer.value

    def __iter__(self) -> Iterator[str]:
        return iter(self._props)

    def __len__(self) -> int:
        return len(self._props)


def engine_updates_what_it_imports() -> bool:
    """That came in 3.174, which a program cannot tell, and hooks came in 3.182."""
    return monitor_supports_feature(RESOURCE_MONITOR_FEATURE_RESOURCE_HOOKS)


def found(aws: Account, args: pulumi.ResourceTransformationArgs) -> str:
    ids, kind = FINDERS[args.type_](aws, KnownInputs(args)), args.type_.rpartition(":")[2]
    if not ids:
        raise NotFound(kind, args.name)
    if len(ids) > 1:
        raise KopsError(
            f"{' and '.join(ids)} could each be the {kind} {args.name}. Fix: take the Name tag "
            "off those that the cluster does not use."
        )
    return ids[0]


def import_options(type_: str, id_: str, *, imported: bool) -> pulumi.ResourceOptions:
    """An engine refuses to replace what has `import_`, so that stays until the updates are done.

    `imported` says that an earlier update has put everything into the state.
    """
    if imported and type_ in RENAMED_BY_IMPORT:
        # An old engine forgets the first id, and would import it again and delete the "old" one.
        return pulumi.ResourceOptions()
    if type_ == RELEASE and pulumi.runtime.is_dry_run():
        return pulumi.ResourceOptions()  # a first preview has no kubeconfig to read it with
    if imported or engine_updates_what_it_imports():
        return pulumi.ResourceOptions(import_=id_)
    # AWS cannot tell inputs such as `forceDestroy`, and any difference would fail the import.
    # An identity provider's URL is read without its scheme, and is then no valid input.
    ignored = ["clientIdLists", "tags", "tagsAll"] if type_ == IDENTITY_PROVIDER else ["*"]
    return pulumi.ResourceOptions(import_=id_, ignore_changes=ignored, retain_on_delete=True)
