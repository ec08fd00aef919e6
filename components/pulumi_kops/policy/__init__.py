"""Rules over the resources that a stack declares, for `pulumi preview` and `pulumi-kops check`."""

from pulumi_kops.policy.pack import serve
from pulumi_kops.policy.resources import UNKNOWN, Resource, Stack
from pulumi_kops.policy.rule import Options, resource_rule, stack_rule

__all__ = ["UNKNOWN", "Options", "Resource", "Stack", "resource_rule", "serve", "stack_rule"]
