"""Ingress rules and role policies that neither the program nor the cluster's controllers made.

A refresh compares only what the stack holds, so it never sees an addition.
"""

import json
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cached_property
from typing import TYPE_CHECKING, Any

from botocore.exceptions import ClientError

from pulumi_kops import layout
from pulumi_kops.ops.access.account import ignoring
from pulumi_kops.ops.access.connection import Connection
from pulumi_kops.ops.access.declaration import OWN_KEY, Declaration, opening, traffic
from pulumi_kops.ops.balancers import classic_balancers
from pulumi_kops.ops.errors import OperationError
from pulumi_kops.ops.status.conditions import Fault, Finding, finding

if TYPE_CHECKING:
    from mypy_boto3_ec2.type_defs import SecurityGroupRuleTypeDef

CONDITION = "AccessDeclared"
_DENIED = ("AccessDenied", "AccessDeniedException", "UnauthorizedOperation")
# How the cloud controller and the load balancer controller describe their rules
_CONTROLLERS = re.compile(
    r"kubernetes\.io/rule/nlb/(mtu|client|health)(=.+)?|elbv2\.k8s\.aws/targetGroupBinding=shared"
)
_INLINE_POLICIES = ("AWS::IAM::Policy", "AWS::IAM::RolePolicy")
_FIX = "Fix: remove it, declare it in the program, or list it in operations.tolerated."


class UndeclaredAccess:
    def __init__(self, cluster: Connection) -> None:
        self._cluster, self._aws = cluster, cluster.aws
        self._recorded, self._refusal = False, ""
        self.faults: list[Fault] = []
        for check in (self._rules, self._policies):
            try:
                for fault in check():
                    self.faults.append(fault)
            except ClientError as error:  # the rest of the report is still worth having
                if error.response["Error"]["Code"] not in _DENIED:
                    raise
                self._refusal = f"these credentials may not call {error.operation_name}"

    def findings(self) -> dict[str, Finding]:
        """Empty for a cluster whose last update was too old to record anything."""
        if self._refusal and not self.faults:
            return {CONDITION: Finding("Unknown", "NotPermitted", self._refusal)}
        meaning = "no ingress rule or role policy was added by hand"
        return {CONDITION: finding(self.faults, meaning)} if self._recorded else {}

    @cached_property
    def _declared(self) -> Declaration:
        cluster = self._cluster
        if not (declared := self._read(OWN_KEY)):
            return Declaration()
        self._recorded = True
        pages = self._aws.s3.get_paginator("list_objects_v2").paginate(
            **cluster.bucket, Prefix=layout.DECLARED_PREFIX
        )
        for key in {each["Key"] for page in pages for each in page.get("Contents", [])} - {OWN_KEY}:
            declared |= self._read(key) or Declaration()
        return declared

    def _read(self, key: str) -> Declaration | None:
        try:
            stored = self._cluster.read_json(key)
            return None if stored is None else Declaration.model_validate(stored)
        except ValueError:
            raise OperationError(
                f"s3://{self._cluster.handle.bucket}/{key} is not as `pulumi up` writes it. "
                "Fix: bring back its previous version in S3, or delete it if it has none."
            ) from None

    def _rules(self) -> Iterator[Fault]:
        if not (groups := self._declared.groups):
            return
        pages = self._aws.ec2.get_paginator("describe_security_group_rules").paginate(
            Filters=[{"Name": "group-id", "Values": list(groups)}],
            PaginationConfig={"PageSize": 1000},
        )
        for rule in (each for page in pages for each in page["SecurityGroupRules"]):
            if not rule["IsEgress"] and not self._is_explained(rule):
                message = (
                    f"{rule['SecurityGroupRuleId']} lets {_traffic(rule)} from {_source(rule)} "
                    f"into {groups[rule['GroupId']]}, and the program does not declare it"
                )
                yield "RuleUndeclared", f"{message}. {_FIX}"

    def _is_explained(self, rule: "SecurityGroupRuleTypeDef") -> bool:
        declared, id_, source = self._declared, rule["SecurityGroupRuleId"], _source(rule)
        return (
            id_ in declared.rules
            or opening(rule["GroupId"], _traffic(rule), source) in declared.rules
            or any(map(declared.tolerates, (id_, source)))
            or bool(_CONTROLLERS.fullmatch(rule.get("Description") or ""))
            or (rule["IpProtocol"] == "-1" and source in self._groups_of_services)
            or id_ in self._made_by_plugins
        )

    def _policies(self) -> Iterator[Fault]:
        declared = self._declared
        for role in declared.roles:
            for kind, name in self._policies_of(role):
                if not (
                    name in declared.policies.get(role, ())
                    or declared.tolerates(name)
                    or any(fnmatchcase(name, made) for made in self._made_by_plugins)
                ):
                    message = f"the role {role} has the {kind} policy {name}"
                    yield (
                        "PolicyUndeclared",
                        f"{message}, and the program does not declare it. {_FIX}",
                    )

    def _policies_of(self, role: str) -> Iterator[tuple[str, str]]:
        iam = self._aws.iam
        with ignoring("NoSuchEntity"):  # a refresh sees that
            for page in iam.get_paginator("list_attached_role_policies").paginate(RoleName=role):
                yield from (("attached", each["PolicyArn"]) for each in page["AttachedPolicies"])
            for page in iam.get_paginator("list_role_policies").paginate(RoleName=role):
                yield from (("inline", name) for name in page["PolicyNames"])

    @cached_property
    def _groups_of_services(self) -> set[str]:
        """Those of classic load balancers. The cloud controller does not describe their rules."""
        ownership = layout.OWNERSHIP_TAG_PREFIX + self._cluster.name
        own = (each for each in classic_balancers(self._aws) if ownership in each.tags)
        return {id_ for each in own for id_ in each.described.get("SecurityGroups", [])}

    @cached_property
    def _made_by_plugins(self) -> set[str]:
        """Rules' ids, policies' ARNs, and patterns for the names of inline policies."""
        stacks, made = self._aws.cloudformation, set[str]()
        for stack in self._declared.stacks:
            with ignoring("ValidationError"):  # it is gone
                pages = stacks.get_paginator("list_stack_resources").paginate(StackName=stack)
                listed = (each for page in pages for each in page["StackResourceSummaries"])
                ids = (each.get("PhysicalResourceId", "") for each in listed)
                made.update(id_ for id_ in ids if id_.startswith(("sgr-", "arn:")))
                made.update(_inline_policies(stacks.get_template(StackName=stack)["TemplateBody"]))
        return made


def _traffic(rule: "SecurityGroupRuleTypeDef") -> str:
    return traffic(rule["IpProtocol"], rule.get("FromPort"), rule.get("ToPort"))


def _source(rule: "SecurityGroupRuleTypeDef") -> str:
    address = rule.get("CidrIpv4") or rule.get("CidrIpv6") or rule.get("PrefixListId")
    return address or rule.get("ReferencedGroupInfo", {}).get("GroupId", "")


def _inline_policies(template: Any) -> Iterator[str]:
    """CloudFormation's id for an inline policy is not its name, so only the template tells."""
    parsed = json.loads(template) if isinstance(template, str) else template
    for resource in parsed["Resources"].values():
        if resource["Type"] in _INLINE_POLICIES:
            pattern = _pattern(resource.get("Properties", {}).get("PolicyName"))
            if pattern.strip("*"):  # or it would excuse every policy
                yield pattern


def _pattern(name: Any) -> str:
    """With `*` for each part that CloudFormation computes."""
    match name:
        case str():
            return name
        case {"Fn::Sub": str(text) | [str(text), _]}:
            return re.sub(r"\$\{.*?\}", "*", text)
        case {"Fn::Join": [str(glue), list(parts)]}:
            return glue.join(map(_pattern, parts))
        case _:
            return "*"
