"""AWS' limits on what is generated from a spec. `validate` asks too, so this needs no Pulumi."""

from pulumi_kops.aws.permissions.policies import oversized_policies
from pulumi_kops.node.user_data import check_user_data
from pulumi_kops.spec import Spec
from pulumi_kops.spec.problems import refuse_errors


def refuse_oversized(spec: Spec) -> None:
    refuse_errors(oversized_policies(spec))
    check_user_data(spec)
