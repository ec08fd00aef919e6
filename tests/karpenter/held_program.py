"""Holds each value in a file."""

import json
from pathlib import Path

import pulumi

from pulumi_kops.lifecycle.held import Held

for name, (value, until) in json.loads(Path("given.json").read_text()).items():
    pulumi.export(name, Held(name, value, until, pulumi.ResourceOptions()).value)
