"""The bridge and the mock together, on resources that the example stacks do not all use."""

from pathlib import Path

import pytest

from tests.engine.harness import Stack

pytestmark = pytest.mark.engine


def test_every_kind_of_resource_converges_updates_and_goes(sandbox, tmp_path):
    program = Path(__file__).with_name("programs") / "aws_breadth.py"
    config = {"pulumi:disable-default-providers": ["*"]}
    stack = Stack.of_program(sandbox, tmp_path, program, config)

    stack.up()
    outputs = stack.outputs()
    stack.configure(size=3)
    changes = stack.up()
    stack.refresh()

    assert outputs["architectures"] == ["arm64", "x86_64"]
    assert outputs["formation"]["Topic"].endswith(":events")
    assert list(changes) == ["update"]
    stored = sandbox.cloud.client("s3").get_object(Bucket=outputs["bucket"], Key="size")
    assert stored["Body"].read() == b"3"
    assert stack.preview() == {}
    stack.destroy()
