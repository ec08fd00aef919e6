"""Runs the real components with no engine and no AWS, and records what they declare."""

from pulumi_kops.plan.recorder import Resource, record
from pulumi_kops.plan.specs import plan

__all__ = ["Resource", "plan", "record"]
