"""Takes the engine's place, and writes down each resource that a program registers."""

import asyncio
import contextvars
import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

import pulumi
from google.protobuf.empty_pb2 import Empty
from google.protobuf.json_format import MessageToDict, ParseDict
from google.protobuf.struct_pb2 import Struct
from pulumi.runtime import mocks, settings
from pulumi.runtime.proto import resource_pb2
from pulumi.runtime.stack import Stack, massage

from pulumi_kops.errors import KopsError
from pulumi_kops.plan.answers import Account, Properties, computed_outputs

MASK = "[secret]"
_SECRET = {"4dabf18193072939515e22adb298388d": "1b47061264138c4ac30d75fd1eb44270"}
_SILENT = logging.Logger(__name__, logging.CRITICAL)  # commands show a spec's warnings themselves
_STACK = "pulumi:pulumi:Stack"


@dataclass(frozen=True)
class Resource:
    """Properties have their names on the wire, in camel case, and secrets are masked."""

    type: str
    name: str
    urn: str
    id: str | None
    """None for a component, and while unknown."""
    parent: str
    provider: str
    protect: bool
    inputs: Properties
    outputs: Properties
    """Those that are not simply inputs, and the name."""
    dependencies: list[str]
    property_dependencies: dict[str, list[str]]


def record(
    program: Callable[[], object], account: Account, *, for_policies: bool = False
) -> list[Resource]:
    """The resources of `program`, in the order of their URNs.

    `for_policies` gives what a policy pack sees in a first preview: secrets are not masked, and
    whatever depends on a new resource is unknown.
    """
    return Recorder(account, for_policies=for_policies).run(program)


class Recorder(mocks.MockMonitor):
    """Replaces the SDK's mock monitor, which hides parents and dependencies and is slow."""

    def __init__(
        self,
        account: Account,
        *,
        project: str = "pulumi-kops",
        stack: str = "plan",
        for_policies: bool = False,
    ) -> None:
        super().__init__(cast(mocks.Mocks, None))
        self._account, self._for_policies = account, for_policies
        self._project, self._stack = project, stack
        self.recorded: dict[str, Resource] = {}
        self.exports: Properties = {}

    def run(self, program: Callable[[], object]) -> list[Resource]:
        def with_exports() -> None:
            program()
            root = cast(Stack, pulumi.runtime.get_root_resource())
            root.register_outputs(massage(root.outputs, []))

        def mocked() -> None:
            settings.ROOT.set(None)
            pulumi.runtime.set_mocks(
                self.mocks, self._project, self._stack, self._for_policies, _SILENT, self
            )
            pulumi.runtime.test(with_exports)()  # type: ignore[no-untyped-call]

        with asyncio.Runner() as runner:
            # The first error is raised; every Output that waited on it would report it again.
            runner.get_loop().set_exception_handler(lambda _loop, _context: None)
            # The SDK keeps its settings in context variables, so each run gets its own.
            contextvars.copy_context().run(mocked)
        return [self.recorded[urn] for urn in sorted(self.recorded)]

    def answer(self, request: Any, question: Properties) -> Properties:
        return self._account.answer(request.tok, question)

    def computed(self, request: Any, inputs: Properties) -> Properties:
        return computed_outputs(request.type, request.name)

    def urn_of(self, request: Any) -> str:
        parent_types = request.parent.split("::")[2] if request.parent else _STACK
        types = request.type if parent_types == _STACK else f"{parent_types}${request.type}"
        return f"urn:pulumi:{self._stack}::{self._project}::{types}::{request.name}"

    def Invoke(self, request: Any) -> Any:
        question = MessageToDict(request.args)
        if request.tok == "pulumi:pulumi:getResource":
            resource = self.recorded[question["urn"]]
            answer = question | {"id": resource.id, "state": resource.inputs | resource.outputs}
        else:
            answer = self.answer(request, question)
        return ParseDict({"return": answer}, resource_pb2.ResourceInvokeResponse())

    def RegisterResourceOutputs(self, request: Any) -> Any:
        if request.urn not in self.recorded:  # the stack's
            self.exports.update(_plain(MessageToDict(request.outputs), reveal=False))
        return Empty()

    def RegisterResource(self, request: Any) -> Any:
        urn = self.urn_of(request)
        if request.type == _STACK:
            return resource_pb2.RegisterResourceResponse(urn=urn)
        if urn in self.recorded:
            raise KopsError(f"two resources of type {request.type} are named {request.name!r}")

        inputs = MessageToDict(request.object)
        created = request.custom and not self._for_policies
        computed = self.computed(request, inputs) if created else {}
        id_ = computed.pop("id", None)
        for key in computed.keys() & set(request.additionalSecretOutputs):
            computed[key] = _SECRET | {"value": computed[key]}
        name = {"name": inputs["name"]} if "name" in inputs else {}
        self.recorded[urn] = Resource(
            type=request.type,
            name=request.name,
            urn=urn,
            id=id_,
            parent=request.parent,
            provider=request.provider,
            protect=request.protect,
            inputs=_plain(inputs, reveal=self._for_policies),
            outputs=_plain(name | computed, reveal=False),
            dependencies=sorted(request.dependencies),
            property_dependencies={
                key: sorted(needs.urns)
                for key, needs in sorted(request.propertyDependencies.items())
                if needs.urns
            },
        )
        outputs = ParseDict(inputs | computed, Struct())
        return resource_pb2.RegisterResourceResponse(urn=urn, id=id_, object=outputs)


def _plain(value: Any, *, reveal: bool) -> Any:
    if isinstance(value, dict):
        if _SECRET.items() <= value.items():
            return _plain(value.get("value"), reveal=True) if reveal else MASK
        return {key: _plain(item, reveal=reveal) for key, item in sorted(value.items())}
    if isinstance(value, list):
        return [_plain(item, reveal=reveal) for item in value]
    # The wire has no integers.
    return int(value) if isinstance(value, float) and value.is_integer() else value
