"""One Pulumi resource type or function, tied to its Terraform counterpart."""

import base64
from dataclasses import astuple, dataclass
from functools import cached_property
from typing import Any

from pulumi_kops.sandbox.plugins.bridge.convert import to_pulumi, to_terraform
from pulumi_kops.sandbox.plugins.bridge.names import pair_properties
from pulumi_kops.sandbox.plugins.bridge.shapes import Shape
from pulumi_kops.sandbox.plugins.terraform.client import State
from pulumi_kops.sandbox.plugins.terraform.schema import Object
from pulumi_kops.sandbox.plugins.terraform.wire import pack, unpack
from pulumi_kops.sandbox.plugins.values import Properties, Secret, conceal, reveal

# Converting state to outputs loses detail (null versus empty, unmapped attributes), so the
# exact Terraform state travels along in this hidden, secret output.
_STATE_KEY = "__terraform"


@dataclass(frozen=True)
class Binding:
    name: str
    schema: Object
    shape: Shape

    @cached_property
    def pulumi_names(self) -> dict[str, str]:
        return pair_properties(self.schema.fields, self.shape)

    def config(self, inputs: Properties) -> dict[str, Any]:
        return to_terraform(self.schema, self.shape, reveal(inputs))

    def inputs(self, value: Any) -> Properties:
        """Guess the inputs that would produce `value`, for imports."""
        return self._conceal(to_pulumi(self.schema, self.shape, value, as_inputs=True), set())

    def outputs(self, value: Any, secrets: set[str]) -> Properties:
        return self._conceal(to_pulumi(self.schema, self.shape, value), secrets)

    def _conceal(self, properties: Properties, secrets: set[str]) -> Properties:
        fields = self.schema.fields
        sensitive = {key for name, key in self.pulumi_names.items() if fields[name].sensitive}
        return conceal(properties, secrets | sensitive)


def save_state(state: State) -> Properties:
    return {_STATE_KEY: Secret(base64.b64encode(pack(astuple(state))).decode())}


def load_state(outputs: Properties) -> State | None:
    if _STATE_KEY not in outputs:
        return None
    return State(*unpack(base64.b64decode(reveal(outputs[_STATE_KEY]))))
