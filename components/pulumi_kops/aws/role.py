"""IAM roles, for machines and for service accounts."""

from collections.abc import Sequence
from typing import Any, NotRequired

import pulumi
import pulumi_aws as aws

from pulumi_kops.aws.tags import OwnedArgs, owned
from pulumi_kops.component import Component, after, check_args, child_of
from pulumi_kops.iam import Statement, document


class _RoleArgs(OwnedArgs):
    role_name: str
    policy: NotRequired[pulumi.Input[str] | None]
    """An inline policy document."""
    additional_policy: NotRequired[pulumi.Input[str] | None]
    """A second one, kept apart so that users can tell their statements from generated ones."""
    managed_policy_arns: NotRequired[Sequence[str]]
    permissions_boundary: NotRequired[pulumi.Input[str] | None]


class InstanceRoleArgs(_RoleArgs):
    pass


class InstanceRole(Component):
    """A role that EC2 machines take, and its instance profile."""

    role_name: pulumi.Output[str]
    role_arn: pulumi.Output[str]
    instance_profile_arn: pulumi.Output[str]
    """Whatever uses it is created after the role's policies."""

    def __init__(
        self, name: str, args: InstanceRoleArgs, opts: pulumi.ResourceOptions | None = None
    ) -> None:
        check_args(name, InstanceRoleArgs, args)
        super().__init__("InstanceRole", name, opts)
        trust = {
            "Effect": "Allow",
            "Action": "sts:AssumeRole",
            "Principal": {"Service": "ec2.amazonaws.com"},
        }
        role, policies = _declare_role(self, name, args, trust, {})
        profile = aws.iam.InstanceProfile(
            f"{name}-profile",
            name=args["role_name"],
            role=role.name,
            tags=owned(args, args["role_name"]),
            opts=child_of(self),
        )
        self.role_name, self.role_arn = role.name, role.arn
        self.instance_profile_arn = after(profile.arn, *policies)
        self.register_outputs(
            {
                "role_name": self.role_name,
                "role_arn": self.role_arn,
                "instance_profile_arn": self.instance_profile_arn,
            }
        )


class ServiceAccountRoleArgs(_RoleArgs):
    namespace: str
    """May hold `*`."""
    service_account: str
    issuer: pulumi.Input[str]
    """The URL in the cluster's service account tokens."""
    oidc_provider_arn: pulumi.Input[str]


class ServiceAccountRole(Component):
    """A role that the pods of one service account take with their token."""

    role_arn: pulumi.Output[str]
    """Whatever uses it is created after the role's policies."""

    def __init__(
        self, name: str, args: ServiceAccountRoleArgs, opts: pulumi.ResourceOptions | None = None
    ) -> None:
        check_args(name, ServiceAccountRoleArgs, args)
        super().__init__("ServiceAccountRole", name, opts)
        namespace, account = args["namespace"], args["service_account"]

        def trust(known: list[str]) -> Statement:
            issuer, provider_arn = known
            claim = f"{issuer.removeprefix('https://')}:sub"
            test = "StringLike" if "*" in namespace else "StringEquals"
            return {
                "Effect": "Allow",
                "Action": "sts:AssumeRoleWithWebIdentity",
                "Principal": {"Federated": provider_arn},
                "Condition": {test: {claim: f"system:serviceaccount:{namespace}:{account}"}},
            }

        tags = {
            "service-account.kops.k8s.io/name": account,
            "service-account.kops.k8s.io/namespace": namespace.replace("*", "wildcard"),
        }
        statement = pulumi.Output.all(args["issuer"], args["oidc_provider_arn"]).apply(trust)
        role, policies = _declare_role(self, name, args, statement, tags)
        self.role_arn = after(role.arn, *policies)
        self.register_outputs({"role_arn": self.role_arn})


def main_policy(
    name: str,
    title: str,
    role: pulumi.Input[str],
    text: pulumi.Input[str],
    opts: pulumi.ResourceOptions,
) -> "aws.iam.RolePolicy":
    """What the argument `policy` of the role's component `name` becomes."""
    return aws.iam.RolePolicy(f"{name}-policy", name=title, role=role, policy=text, opts=opts)


def _declare_role(
    parent: Component, name: str, args: _RoleArgs, trust: Any, tags: dict[str, str]
) -> "tuple[aws.iam.Role, list[pulumi.CustomResource]]":
    title = args["role_name"]
    role = aws.iam.Role(
        f"{name}-role",
        name=title,
        assume_role_policy=pulumi.Output.all(trust).apply(document),
        force_detach_policies=True,  # or a policy that someone added by hand would block destroy
        permissions_boundary=args.get("permissions_boundary"),
        tags=owned(args, title) | tags,
        opts=child_of(parent),
    )
    policies: list[pulumi.CustomResource] = []
    if (text := args.get("policy")) is not None:
        policies.append(main_policy(name, title, role.name, text, child_of(parent)))
    if (text := args.get("additional_policy")) is not None:
        policies.append(
            aws.iam.RolePolicy(
                f"{name}-additional-policy",
                name=f"additional.{title}",
                role=role.name,
                policy=text,
                opts=child_of(parent),
            )
        )
    policies += [
        aws.iam.RolePolicyAttachment(
            # A URN cannot hold the `::` of an ARN.
            f"{name}-{arn.rpartition('::')[2]}",
            role=role.name,
            policy_arn=arn,
            opts=child_of(parent),
        )
        for arn in dict.fromkeys(args.get("managed_policy_arns", ()))
    ]
    return role, policies
