"""Gathers one cluster from the documents: its settings, its machine sets and their images."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from pulumi_kops.cluster_operator import model
from pulumi_kops.cluster_operator.reading import Found
from pulumi_kops.spec import Problem, SpecError
from pulumi_kops.spec.problems import one_of, shown
from pulumi_kops.spec.values import DNS_NAME


@dataclass(frozen=True)
class Deployment:
    name: str
    settings: Found
    """A `ClusterDeploymentSpec`."""
    sets: Sequence[tuple[str, Found]]
    """Each `MachineSet` or `AWSMachineProviderConfig`, with its short name."""
    versions: Sequence[Found]

    @property
    def region(self) -> str:
        return str(self.settings.value.hardware.aws.region)

    def machine_type(self, machines: Found) -> str:
        settings = self.settings.value
        for given in (
            machines.value.hardware.aws,
            settings.default_hardware_spec.aws,
            settings.hardware.aws.defaults,
        ):
            if given.instance_type:
                return str(given.instance_type)
        fix = "set hardware.aws.instanceType here, or in defaultHardwareSpec"
        raise SpecError([machines.problem("", "the machine set has no instance type", fix)])

    def image(self, machines: Found) -> str:
        if isinstance(config := machines.value, model.AWSMachineProviderConfig):
            if config.vm_image.aws_image:
                return config.vm_image.aws_image
            if config.cluster_version_ref:
                return self._ami(machines, config.node_type)
        return self._ami(self.settings, machines.value.node_type)

    def _ami(self, holder: Found, node_type: str) -> str:
        version = self._version(holder)
        listed = version.value.spec.vm_images.aws.region_amis
        here = [each for each in listed if each.region == self.region]
        if len(here) != 1:
            others = f" (only for {one_of(each.region for each in listed)})" if listed else ""
            reason = (
                f"{self.region} is listed twice"
                if here
                else f"there is no AMI for {self.region}{others}"
            )
            fix = f"list one for {self.region}, or pass --image"
            raise SpecError([version.problem("spec.vmImages.awsVMImages.regionAMIs", reason, fix)])
        return str((node_type == "Master" and here[0].master_ami) or here[0].ami)

    def _version(self, holder: Found) -> Found:
        fix = "pass the file of that one ClusterVersion too, or pass --image"
        if not (wanted := holder.value.cluster_version_ref):
            reason = "no ClusterVersion is named, so there is no AMI"
            raise SpecError([holder.problem("", reason, "add clusterVersionRef, or pass --image")])
        namespace = wanted.namespace or holder.builder.root.text_at("metadata", "namespace")
        # A file without a namespace gets the one that it is applied to.
        matches = [
            each
            for each in self.versions
            if each.value.metadata.name == wanted.name
            and (not namespace or each.value.metadata.namespace in ("", namespace))
        ]
        if len(matches) != 1:
            name = shown(f"{namespace}/{wanted.name}".lstrip("/"))
            reason = f"{len(matches) or 'no'} ClusterVersions are named {name}"
            raise SpecError([holder.problem("clusterVersionRef", reason, fix)])
        return matches[0]


def deployment_of(documents: Sequence[Found], files: str, problems: list[Problem]) -> Deployment:
    def of_kind(kind: type) -> list[Found]:
        return [each for each in documents if isinstance(each.value, kind)]

    deployments, configs = of_kind(model.ClusterDeployment), of_kind(model.AWSClusterProviderConfig)
    machine_configs = of_kind(model.AWSMachineProviderConfig)
    cluster = _only(deployments or configs) or _implied_by(machine_configs, files)
    settings = cluster.below("spec", cluster.value.spec) if deployments else cluster
    written: model.ClusterDeploymentSpec = settings.value
    name = written.cluster_id or written.cluster_name or cluster.value.metadata.name
    if not re.fullmatch(DNS_NAME, name):
        reason = f"{shown(name)} is no name for a cluster"
        raise SpecError([cluster.problem("metadata.name", reason, "write it like prod-1")])

    sets = [
        (each.short_name or "", settings.below(f"machineSets[{index}]", each))
        for index, each in enumerate(written.machine_sets)
    ]
    derived = [*(configs if deployments else ()), *(machine_configs if sets else ())]
    problems += [each.dropped("", "it is made from the cluster's definition") for each in derived]
    sets = sets or [(e.value.metadata.name.removeprefix(f"{name}-"), e) for e in machine_configs]
    return Deployment(name, settings, sets, of_kind(model.ClusterVersion))


def _only(clusters: Sequence[Found]) -> Found | None:
    if len(clusters) > 1:
        first = clusters[0].builder
        reason = f"this is a second cluster, after {first.title} at {first.file}:{first.root.line}"
        raise SpecError([clusters[1].problem("", reason, "import one at a time")])
    return clusters[0] if clusters else None


def _implied_by(machine_configs: Sequence[Found], files: str) -> Found:
    """Machine configs carry a copy of their cluster's hardware."""
    carriers = [each for each in machine_configs if each.value.cluster_hardware]
    if not carriers:
        fix = "name the file of a ClusterDeployment or an AWSClusterProviderConfig"
        raise SpecError([Problem("", "there is no cluster to import", fix, file=files)])
    first = carriers[0].value
    for each in carriers:
        if (each.value.cluster_id, each.value.cluster_hardware) != (
            first.cluster_id,
            first.cluster_hardware,
        ):
            reason = f"its cluster is not that of {carriers[0].builder.title}"
            raise SpecError([each.problem("clusterHardware", reason, "import one at a time")])
    config = model.AWSClusterProviderConfig.model_construct(
        hardware=first.cluster_hardware, cluster_id=first.cluster_id
    )
    return carriers[0].below("", config)
