"""A group's node config.

Nothing of a group's size, its zones or other etcd members is in it, so none of those replaces a
machine when it changes. Of other groups, a control plane's config holds only who may join.
"""

import json
import re
from dataclasses import dataclass

import tomli_w

from pulumi_kops.agent import config, paths, records
from pulumi_kops.agent.generations import CA, stages_in
from pulumi_kops.agent.systemd import service
from pulumi_kops.node import kubeadm
from pulumi_kops.node.contributions import Contributions, combined, command_line
from pulumi_kops.node.defaults import CRI
from pulumi_kops.node.documents import patched, without_nulls
from pulumi_kops.node.downloads import downloads, originals, repository_path
from pulumi_kops.node.settings import gathered
from pulumi_kops.node.user_data import moved_scripts
from pulumi_kops.spec import InstanceGroup, Spec

WARM_POOL_HOOK = "kops-warmpool"

# The kubelet exits when it is asked to give itself one of these labels.
_RESERVED_LABEL = re.compile(
    r"(?!(.+\.)?(node|kubelet)\.kubernetes\.io/)(.+\.)?(kubernetes|k8s)\.io/"
)


@dataclass(frozen=True)
class Provisioned:
    """What is known only once resources exist."""

    bucket: str
    hosted_zone_id: str | None = None
    """Only without a load balancer: the control planes then keep the API's record in it."""
    joining_roles: tuple[str, ...] = ()
    """The names of the IAM roles whose instances may join."""
    service_account_issuer: str | None = None
    rotation: str | None = None


def node_config(
    spec: Spec, group: InstanceGroup, provisioned: Provisioned, *added: Contributions
) -> str:
    """`added` is what plugins contribute."""
    role = group.spec.role
    given = combined(gathered(spec, group), *added)
    given = combined(given, _issuer(provisioned), _signer(provisioned, given))
    given = combined(given, _services(role, given))
    images = given.image_repository or kubeadm.DEFAULT_IMAGE_REPOSITORY
    containerd = patched(
        {"plugins": {CRI: {"sandbox_image": f"{images}/pause:{spec.release.pause}"}}},
        given.containerd_config,
    )
    plane, leads = kubeadm.control_plane(spec, role, given), role == "ControlPlane"
    pods = [*(plane.components if plane else ())]
    pods += ["kube-proxy"] if given.kubeadm_addons.get("kube-proxy") else []
    etcd = {
        name: config.Etcd(given.etcd_environment.get(name, {}), backups)
        for name, backups in given.etcd_backups.items()
    }
    return records.dumps(
        config.NodeConfig(
            format=config.FORMAT,
            cluster=config.Cluster(
                spec.name,
                spec.region,
                provisioned.bucket,
                spec.api_port,
                spec.is_ipv6,
            ),
            group=group.name,
            role=role,
            kubernetes_version=str(spec.kubernetes_version),
            downloads=tuple(downloads(spec, role, group.spec.architecture, given)),
            images=(
                containerd["plugins"][CRI]["sandbox_image"],
                *(f"{images}/{name}:v{spec.kubernetes_version}" for name in pods),
            ),
            packages=tuple(dict.fromkeys(given.packages)),
            kernel_modules=tuple(dict.fromkeys(given.kernel_modules)),
            sysctls=without_nulls(given.sysctls),
            environment=given.environment,
            mounts=given.mounts,
            files=tuple({file.path: file for file in given.files}.values()),
            units=tuple({unit.name: unit for unit in given.units}.values()),
            scripts=moved_scripts(spec, group),
            containerd=given.containerd_config_override or tomli_w.dumps(containerd),
            kubelet=_kubelet(given),
            warm_pool=_warm_pool(spec, group),
            control_plane=plane,
            etcd=etcd if plane else {},
            addons=kubeadm.addons(given) if leads else None,
            joining_roles=tuple(sorted(set(provisioned.joining_roles))) if leads else (),
            api_record=_api_record(spec, provisioned) if leads else None,
            rotation=provisioned.rotation,
            kops_etcd=given.kops_etcd,
            hosts=given.hosts,
        )
    )


def release_files(spec: Spec, architecture: str) -> dict[str, config.Download]:
    """All that the spec's machines download, by its path in a file repository."""
    return {
        repository_path(each.url): each
        for group in spec.groups("ControlPlane", "APIServer", "Node")
        for each in originals(spec, group.spec.role, architecture, gathered(spec, group))
    }


def _issuer(provisioned: Provisioned) -> Contributions:
    if not (issuer := provisioned.service_account_issuer):
        return Contributions()
    keys = f"{issuer}/openid/v1/jwks"
    return Contributions(
        api_server_flags={"service-account-issuer": issuer, "service-account-jwks-uri": keys}
    )


def _signer(provisioned: Provisioned, given: Contributions) -> Contributions:
    """The controller manager exits if it finds two certificates to sign with."""
    flag = "cluster-signing-cert-file"
    is_usual = given.controller_manager_flags.get(flag, paths.CA) == paths.CA
    if stages_in(provisioned.rotation)[CA].at_rest or not is_usual:
        return Contributions()
    return Contributions(controller_manager_flags={flag: paths.SIGNING_CA})


def _services(role: str, given: Contributions) -> Contributions:
    command = [f"{paths.BIN}/containerd", *command_line(given.containerd_flags)]
    containerd = service(
        "containerd",
        command,
        "Type=notify",
        "Delegate=yes",
        "KillMode=process",
        "LimitNOFILE=1048576",
        "LimitNPROC=infinity",
        "TasksMax=infinity",
        "OOMScoreAdjust=-999",
    )
    files = [config.File(f"{paths.UNITS}/containerd.service", containerd)]
    if role != "Node":
        files.append(config.File(paths.AUTHENTICATION_CONFIG, json.dumps(given.authentication)))
    return Contributions(files=tuple(files))


def _kubelet(given: Contributions) -> config.Kubelet:
    labels = sorted(given.node_labels.items())
    own = ",".join(f"{key}={value}" for key, value in labels if not _RESERVED_LABEL.match(key))
    flags = {"node-labels": own or None, **given.kubelet_flags}
    return config.Kubelet(given.kubelet_config, command_line(flags))


def _api_record(spec: Spec, provisioned: Provisioned) -> config.ApiRecord | None:
    if not (provisioned.hosted_zone_id and spec.api_name):
        return None
    return config.ApiRecord(provisioned.hosted_zone_id, spec.api_name, spec.dns_type == "Public")


def _warm_pool(spec: Spec, group: InstanceGroup) -> config.WarmPool | None:
    if not (pool := spec.warm_pool_of(group)):
        return None
    return config.WarmPool(WARM_POOL_HOOK if pool.enable_lifecycle_hook else None)
