"""A deployment's address ranges."""

from dataclasses import dataclass

from pulumi_kops.cluster_operator.model import ClusterDeploymentSpec
from pulumi_kops.cluster_operator.reading import Found
from pulumi_kops.spec import Problem
from pulumi_kops.spec.problems import Invalid, shown
from pulumi_kops.spec.values import check_cidr

_USE_EXISTING = "to build in an existing VPC, set networkID and the subnets' ids in the spec"


@dataclass(frozen=True)
class Network:
    vpc: str
    pods: str
    services: str
    domain: str


def network_of(settings: Found, problems: list[Problem]) -> Network:
    """What is not stated has cluster-operator's default."""
    written: ClusterDeploymentSpec = settings.value
    early, late = written.config, written.network_config

    def one_range(key: str, single: str | None, default: str) -> str:
        first, *others = dict.fromkeys(
            [*getattr(late, key).cidr_blocks, *filter(None, [single])] or [default]
        )
        if others:
            reason = f"the {key} have {len(others) + 1} ranges, here and under config"
            problems.append(settings.problem(f"networkConfig.{key}", reason, "keep one"))
        return str(first)

    return Network(
        _vpc_range(settings, problems),
        one_range("pods", early.pod_network_subnet, "10.128.0.0/14"),
        one_range("services", early.service_network_subnet, "172.30.0.0/16"),
        (late.service_domain or "cluster.local").removeprefix("svc."),
    )


def _vpc_range(settings: Found, problems: list[Problem]) -> str:
    aws, default = settings.value.hardware.aws, "172.31.0.0/16"
    if aws.vpc_name:
        reason = f"the spec makes a new VPC, since it cannot find {shown(aws.vpc_name)} by name"
        problems.append(settings.dropped("hardware.aws.vpcName", reason, _USE_EXISTING))
    if "/" not in aws.vpc_subnet:
        if aws.vpc_subnet:
            reason = (
                f"the spec makes new subnets, since it cannot find {shown(aws.vpc_subnet)} by name"
            )
            problems.append(settings.dropped("hardware.aws.vpcSubnet", reason, _USE_EXISTING))
        return default
    try:
        check_cidr(aws.vpc_subnet, 4)
    except Invalid as error:
        problems.append(settings.problem("hardware.aws.vpcSubnet", error.reason, error.fix))
        return default
    return str(aws.vpc_subnet)
