"""kOps' policy is kept beside ours, against the mock AWS."""

import json
import uuid

import pytest

from pulumi_kops.ops.access.account import ANY_ACCOUNT, Account
from pulumi_kops.ops.access.handle import AccountHandle
from pulumi_kops.takeover.rights import copy_rights, drop_rights

pytestmark = pytest.mark.engine


def policy(statements):
    return json.dumps({"Version": "2012-10-17", "Statement": statements})


def test_a_policy_too_large_for_one_copy_is_kept_whole_and_only_as_kops_wrote_it(inside_sandbox):
    cluster = f"{uuid.uuid4().hex}.example.com"
    aws = Account(AccountHandle(name=cluster, region="eu-north-1", account_id=ANY_ACCOUNT))
    iam, role = aws.iam, f"masters.{cluster}"
    kops = [
        {"Effect": "Allow", "Action": "s3:GetObject", "Resource": f"arn:aws:s3:::bucket/{n:0200}"}
        for n in range(30)
    ]
    trust = {"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"AWS": "*"}}
    iam.create_role(RoleName=role, AssumeRolePolicyDocument=policy([trust]))

    def copies():
        attached = iam.list_attached_role_policies(RoleName=role)["AttachedPolicies"]
        versions = (
            iam.get_policy_version(PolicyArn=a["PolicyArn"], VersionId="v1") for a in attached
        )
        return [each["PolicyVersion"]["Document"]["Statement"] for each in versions]

    for inline in (kops, kops[:1]):  # the second as after an update that has failed halfway
        iam.put_role_policy(RoleName=role, PolicyName=role, PolicyDocument=policy(inline))
        copy_rights(aws, cluster, [role])
        first, second = copies()
        assert [*first, *second] == kops

    drop_rights(aws, cluster)
    assert copies() == []
