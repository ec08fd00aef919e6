"""Runs a user's program against the recorder."""

import contextlib
import json
import os
import runpy
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import pulumi
from google.protobuf.json_format import MessageToDict, ParseDict
from pulumi.runtime.proto import resource_pb2

from pulumi_kops.errors import KopsError
from pulumi_kops.plan.answers import ACCOUNT_ID, Account, Properties
from pulumi_kops.plan.recorder import Recorder
from pulumi_kops.spec.regions import dns_suffix_of, partition_of
from pulumi_kops.testing.declared import Declared
from pulumi_kops.testing.project import Project, qualified
from pulumi_kops.testing.samples import sample_outputs

Answer = Properties | Callable[[Properties], Properties]

_ASKED_BY = {"getVpc": "id", "getInstances": "instanceStateNames", "getObject": "downloadBody"}
_NO_TRANSFORMS = (
    "only the engine runs `transforms`, so the test would see other inputs than AWS. "
    "Fix: use `transformations`, or leave them out in the test."
)


def run(
    program: Callable[[], object] | str | os.PathLike[str],
    *,
    stack: str = "test",
    config: Mapping[str, Any] | None = None,
    lookups: Mapping[str, Answer] | None = None,
    outputs: Mapping[str, Properties] | None = None,
) -> Declared:
    """What a first `pulumi up` of `program`, a function or a project's folder, would declare.

    `config` is laid over the project's and the stack's. `lookups` answers functions by their
    token or its end, such as `getVpc`. `outputs` gives resources outputs, by their name.
    """
    with contextlib.ExitStack() as cleanup:
        name, settings = "project", {}
        if not callable(program):
            project = Project.at(Path(program).resolve(), stack)
            name, settings = project.name, project.config
            program = _entered(project.main, cleanup)
        settings = {"aws:region": "us-east-1"} | settings | qualified(name, dict(config or {}))
        cloud = _Cloud(settings, name, stack, lookups or {}, outputs or {})
        function = program

        def configured() -> None:
            pulumi.runtime.set_all_config(settings)
            pulumi.runtime.register_stack_transformation(cloud.note_class)
            function()

        resources = cloud.run(configured)
    if strangers := sorted(set(outputs or ()) - cloud.names):
        raise KopsError(f"'outputs' names {strangers}, which the program does not declare")
    return Declared(resources, cloud.exports)


def _entered(main: Path, cleanup: contextlib.ExitStack) -> Callable[[], object]:
    """Like the engine, works in the program's folder and imports from it."""
    folder, loaded = main.parent, set(sys.modules)

    def forget_its_modules() -> None:  # which may declare resources when they are imported
        for name in sys.modules.keys() - loaded:
            file = getattr(sys.modules[name], "__file__", None) or ""
            if Path(file).is_relative_to(folder / name.partition(".")[0]) or (
                Path(file).parent == folder
            ):
                del sys.modules[name]

    cleanup.enter_context(contextlib.chdir(folder))
    sys.path.insert(0, str(folder))
    cleanup.callback(sys.path.remove, str(folder))
    cleanup.callback(forget_its_modules)
    return lambda: runpy.run_path(str(main), run_name="__main__")


class _Cloud(Recorder):
    """Also stands in for what the program itself declares, reads and looks up."""

    def __init__(
        self,
        config: Mapping[str, str],
        project: str,
        stack: str,
        lookups: Mapping[str, Answer],
        outputs: Mapping[str, Properties],
    ) -> None:
        super().__init__(Account(config["aws:region"]), project=project, stack=stack)
        self._config, self._lookups, self._outputs = config, lookups, outputs
        self._classes: dict[str, type] = {}
        self.names: set[str] = set()

    def note_class(self, args: pulumi.ResourceTransformationArgs) -> None:
        self._classes[args.type_] = type(args.resource)
        self.names.add(args.name)

    def computed(self, request: Any, inputs: Properties) -> Properties:
        if "kops:index:" in request.parent:
            made = super().computed(request, inputs)
        else:
            class_, region = self._classes.get(request.type), self._region_of(request)
            made = sample_outputs(request.type, request.name, inputs, class_, region)
        return made | self._outputs.get(request.name, {})

    def RegisterStackTransform(self, _request: Any) -> Any:
        raise KopsError(_NO_TRANSFORMS)

    def RegisterResource(self, request: Any) -> Any:
        if request.transforms:
            raise KopsError(f"{request.name}: {_NO_TRANSFORMS}")
        return super().RegisterResource(request)

    def ReadResource(self, request: Any) -> Any:
        stated = MessageToDict(request.properties)
        if request.type == "pulumi:pulumi:StackReference":
            if request.name not in self._outputs:
                raise KopsError(
                    f"the program reads another stack. Fix: pass outputs={{{request.name!r}: "
                    "{...}} with that stack's exports."
                )
            found = stated | {"outputs": self._outputs[request.name], "secretOutputNames": []}
        else:
            found = stated | self.computed(request, stated)
        response = {"urn": self.urn_of(request), "properties": found}
        return ParseDict(response, resource_pb2.ReadResourceResponse())

    def answer(self, request: Any, question: Properties) -> Properties:
        function, region = request.tok.rpartition(":")[2], self._region_of(request)
        given = self._lookups.get(request.tok, self._lookups.get(function))
        if given is not None:
            return given(question) if callable(given) else given
        if function == "getDefaultTags":
            stated = self._setting(request, "defaultTags") or {}
            return dict(json.loads(stated) if isinstance(stated, str) else stated)
        # Only lookups shaped like our own get a stock answer, which would mislead for others.
        is_like_ours = function not in _ASKED_BY or _ASKED_BY[function] in question
        with contextlib.suppress(KeyError):
            if request.tok.startswith(("aws:", "tls:")) and is_like_ours:
                return self._usual(function, region, question) or Account(region).answer(
                    request.tok, question
                )
        raise KopsError(
            f"only the cloud can answer {request.tok} for {question}. "
            f"Fix: pass lookups={{{function!r}: {{...}}}} with the result, in camel case."
        )

    def _usual(self, function: str, region: str, question: Properties) -> Properties | None:
        partition = partition_of(region)
        if function in ("getSubnet", "getVpc"):
            own = (it for it in list(self.recorded.values()) if it.id == question.get("id", ""))
            # Without the ARN, by which a cluster tells that a real account has answered.
            return next((it.inputs | it.outputs | question | {"arn": None} for it in own), None)
        answers: dict[str, Properties] = {
            "getAvailabilityZones": {"names": [region + letter for letter in "abc"]},
            "getCallerIdentity": {
                "accountId": ACCOUNT_ID,
                "arn": f"arn:{partition}:iam::{ACCOUNT_ID}:user/test",
            },
            "getPartition": {"partition": partition, "dnsSuffix": dns_suffix_of(region)},
            "getRegion": {"region": region, "name": region},
        }
        return answers.get(function)

    def _region_of(self, request: Any) -> str:
        return str(self._setting(request, "region") or self._config["aws:region"])

    def _setting(self, request: Any, key: str) -> Any:
        """Of the AWS provider that the request goes to."""
        provider = self.recorded.get(request.provider.rpartition("::")[0])
        return provider.inputs.get(key) if provider else self._config.get(f"aws:{key}")
