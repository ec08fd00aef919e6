"""From cluster-operator's documents to a checked spec."""

from collections.abc import Sequence
from dataclasses import replace

from pulumi_kops.cluster_operator.deployment import Deployment, deployment_of
from pulumi_kops.cluster_operator.groups import groups_of
from pulumi_kops.cluster_operator.network import network_of
from pulumi_kops.cluster_operator.reading import read_documents
from pulumi_kops.cluster_operator.writing import spec_text
from pulumi_kops.spec import Problem, Spec
from pulumi_kops.spec.loading import inspect
from pulumi_kops.spec.problems import refuse_errors
from pulumi_kops.spec.reading.sources import PathLike, Source
from pulumi_kops.spec.starter import checked_zones, with_patch


def import_cluster_operator(
    *paths: PathLike,
    kubernetes_version: str,
    zones: Sequence[str],
    domain: str = "k8s.local",
    image: str | None = None,
) -> Spec:
    """Makes a spec of cluster-operator's documents, in files, folders or `-`.

    Its `warnings` name every field that does not carry over. The cluster's name ends in `domain`,
    and `image` takes the place of the documents' AMIs. Raises `SpecError`.
    """
    return converted(paths, kubernetes_version, zones, domain, image)[1]


def converted(
    paths: Sequence[PathLike], version: str, zones: Sequence[str], domain: str, image: str | None
) -> tuple[str, Spec]:
    problems: list[Problem] = []
    documents = read_documents(paths, problems)
    refuse_errors(problems)
    deployment = deployment_of(documents, ", ".join(map(str, paths[:3])), problems)
    zones = checked_zones(zones, deployment.region)
    network = network_of(deployment.settings, problems)
    groups = groups_of(deployment, zones, image, problems)
    refuse_errors(problems)
    problems += _image_notes(deployment, image)
    problems.sort(key=lambda problem: (problem.file, problem.line or 0))

    name = f"{deployment.name}.{domain.strip('.')}"
    key_pair = deployment.settings.value.hardware.aws.key_pair_name
    text = spec_text(
        name, with_patch(version), zones, network, key_pair, groups, own_image=bool(image)
    )
    spec, found = inspect([Source("the imported spec", text)])
    problems += [replace(problem, line=None) for problem in found]
    refuse_errors(problems)
    assert spec
    return text, replace(spec, warnings=problems)


def _image_notes(deployment: Deployment, image: str | None) -> list[Problem]:
    if image:
        notes = [each.dropped("spec.vmImages", "--image wins") for each in deployment.versions]
        own = (each for _, each in deployment.sets if "vm_image" in each.value.model_fields_set)
        return notes + [each.dropped("vmImage", "--image wins") for each in own]
    reason = "the AMIs are kept, but were made for OpenShift; machines need Ubuntu or Debian"
    fix = "pass --image, or delete the groups' `image` keys to get Ubuntu"
    notes = [deployment.settings.problem("clusterVersionRef", reason, fix, warning=True)]
    for version in deployment.versions:
        notes += [
            version.dropped(f"spec.vmImages.awsVMImages.regionAMIs[{index}]", "another region's")
            for index, each in enumerate(version.value.spec.vm_images.aws.region_amis)
            if each.region != deployment.region
        ]
    return notes
