"""Typed calls to a running Terraform provider."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import grpc

from pulumi_kops.sandbox.plugins.cache import cached
from pulumi_kops.sandbox.plugins.provider import ProviderError
from pulumi_kops.sandbox.plugins.terraform.schema import parse_block
from pulumi_kops.sandbox.plugins.terraform.wire import SEVERITY_ERROR, pack, pb, unpack


@dataclass(frozen=True)
class State:
    """A resource's attributes, plus the opaque data its provider wants handed back."""

    value: Any = None
    private: bytes = b""
    identity: bytes = b""


@dataclass(frozen=True)
class Plan:
    prior: State
    config: Any
    planned: State
    replace_paths: list[list[str | int]]


class ApplyError(ProviderError):
    """An apply failed; `state` is whatever the provider says now exists."""

    def __init__(self, message: str, state: State) -> None:
        super().__init__(message)
        self.state = state


class Client:
    def __init__(self, channel: grpc.Channel, schema_cache: Path) -> None:
        self._channel = channel
        schemas = pb.SchemaResponse.FromString(cached(schema_cache, self._fetch_schemas))
        self.config_schema = parse_block(schemas.provider.block)
        self.resources = {entry.name: entry.schema for entry in schemas.resources}
        self.data_sources = {entry.name: entry.schema for entry in schemas.data_sources}

    def configure(self, config: Any) -> None:
        request = pb.ConfigureRequest(terraform_version="1.9.0", config=_value(config))
        self._call("Configure", request, pb.DiagnosticsResponse)

    def validate(self, name: str, config: Any) -> None:
        request = pb.ConfigRequest(type_name=name, config=_value(config))
        self._call("ValidateResourceTypeConfig", request, pb.DiagnosticsResponse)

    def plan(self, name: str, prior: State, proposed: Any, config: Any) -> Plan:
        request = pb.PlanRequest(
            type_name=name,
            prior=_value(prior.value),
            proposed=_value(proposed),
            config=_value(config),
            **_opaque(prior),
        )
        response = self._call("PlanResourceChange", request, pb.PlanResponse)
        return Plan(prior, config, _state(response), [_path(p) for p in response.requires_replace])

    def apply(self, name: str, plan: Plan) -> State:
        request = pb.ApplyRequest(
            type_name=name,
            prior=_value(plan.prior.value),
            planned=_value(plan.planned.value),
            config=_value(plan.config),
            **_opaque(plan.planned),
        )
        response = self._send("ApplyResourceChange", request, pb.ApplyResponse)
        if errors := _errors(response):
            raise ApplyError(errors, _state(response))
        return _state(response)

    def destroy(self, name: str, prior: State) -> None:
        self.apply(name, Plan(prior, None, State(None, prior.private), []))

    def read(self, name: str, state: State) -> State:
        request = pb.ReadRequest(type_name=name, state=_value(state.value), **_opaque(state))
        return _state(self._call("ReadResource", request, pb.ReadResponse))

    def import_(self, name: str, id_: str) -> State:
        request = pb.ImportRequest(type_name=name, id=id_)
        found = self._call("ImportResourceState", request, pb.ImportResponse).resources
        return self.read(name, _state(found[0])) if found else State()

    def read_data_source(self, name: str, config: Any) -> Any:
        request = pb.ConfigRequest(type_name=name, config=_value(config))
        self._call("ValidateDataSourceConfig", request, pb.DiagnosticsResponse)
        return unpack(self._call("ReadDataSource", request, pb.DataSourceResponse).state.msgpack)

    def _fetch_schemas(self) -> bytes:
        response = self._call("GetSchema", pb.Empty(), pb.SchemaResponse)
        return bytes(response.SerializeToString())

    def _call(self, method: str, request: Any, response_type: Any) -> Any:
        response = self._send(method, request, response_type)
        if errors := _errors(response):
            raise ProviderError(errors)
        return response

    def _send(self, method: str, request: Any, response_type: Any) -> Any:
        call: Any = self._channel.unary_unary(f"/tfplugin5.Provider/{method}")
        return response_type.FromString(call(request.SerializeToString()))


def _value(value: Any) -> Any:
    return pb.Value(msgpack=pack(value))


def _opaque(state: State) -> dict[str, Any]:
    identity = pb.Identity(data=pb.Value(msgpack=state.identity)) if state.identity else None
    return {"private": state.private, "identity": identity}


def _state(message: Any) -> State:
    return State(unpack(message.state.msgpack), message.private, message.identity.data.msgpack)


def _path(path: Any) -> list[str | int]:
    return [value for step in path.steps for _field, value in step.ListFields()]


def _errors(response: Any) -> str:
    return "\n".join(
        ": ".join(filter(None, [".".join(map(str, _path(d.path))), d.summary, d.detail]))
        for d in response.diagnostics
        if d.severity == SEVERITY_ERROR
    )
