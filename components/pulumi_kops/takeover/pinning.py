"""kOps' documents, with what really runs written into them where our defaults could differ."""

import copy
from collections.abc import Iterator
from typing import Any

import yaml

from pulumi_kops.spec.documents import API_VERSION
from pulumi_kops.spec.reading.sources import Source
from pulumi_kops.spec.writing import Dumper
from pulumi_kops.takeover.found import KopsCluster

_AS_APPLIED = ("kubernetesVersion", "nonMasqueradeCIDR", "podCIDR", "serviceClusterIPRange")
_UNLESS_STATED = ("api", "authorization", "dnsZone", "networking")
_USUAL_METADATA = {"httpTokens": "required", "httpPutResponseHopLimit": 1}


def pinned(cluster: KopsCluster) -> list[Source]:
    """Each is named after its file in the state store."""
    documents = {"config": _cluster(cluster)}
    documents |= {f"instancegroup/{name}": _group(cluster, name) for name in cluster.groups}
    for key in cluster.ssh_keys[:1]:
        header = {"apiVersion": API_VERSION, "kind": "SSHCredential", "metadata": {"name": "admin"}}
        documents["pki/ssh"] = {**header, "spec": {"publicKey": key}}
    documents |= {f"clusteraddons/default[{n}]": each for n, each in enumerate(cluster.objects)}
    return [
        Source(name, yaml.dump(each, Dumper=Dumper, sort_keys=False))
        for name, each in documents.items()
    ]


def _cluster(cluster: KopsCluster) -> Any:
    document, applied = _without_history(cluster.config), cluster.applied["spec"]
    spec = document["spec"]
    spec |= {key: applied[key] for key in _AS_APPLIED if key in applied}
    spec |= {key: applied[key] for key in _UNLESS_STATED if key in applied and not spec.get(key)}
    # kOps' API servers have this name too, and the kubeconfigs of old do not name another.
    names = [*spec.get("additionalSans", ()), *(b["DNSName"] for b in cluster.api_balancers)]
    spec["additionalSans"] = list(dict.fromkeys(names))
    spec.pop("encryptionConfig", None)  # its keys come along with the others
    volumes = {(each.etcd, each.member): described for each, described in cluster.volumes}
    for etcd in spec["etcdClusters"]:
        etcd.pop("backups", None)  # ours must not mix with etcd-manager's, which prunes its folder
        if etcd["name"] in cluster.etcd:
            etcd["version"] = cluster.etcd_version(etcd["name"])
        for member in etcd["etcdMembers"]:
            if volume := volumes.get((etcd["name"], member["name"])):
                member |= dict(_disk(volume))
    return document


def _disk(volume: Any) -> Iterator[tuple[str, Any]]:
    yield "encryptedVolume", volume["Encrypted"]
    yield "volumeType", volume["VolumeType"]
    yield "volumeSize", volume["Size"]
    if volume["VolumeType"] in ("gp3", "io1", "io2") and volume.get("Iops"):
        yield "volumeIops", volume["Iops"]
    if volume["VolumeType"] == "gp3" and volume.get("Throughput"):
        yield "volumeThroughput", volume["Throughput"]


def _group(cluster: KopsCluster, name: str) -> Any:
    document = _without_history(cluster.groups[name])
    spec = document["spec"]
    if image := cluster.images.get(name):
        spec["image"] = f"{image['OwnerId']}/{image['Name']}"
    if template := cluster.templates.get(name):
        scaled, options = cluster.scaling_groups[name], template.data.get("MetadataOptions", {})
        spec.setdefault("minSize", scaled["MinSize"])
        spec.setdefault("maxSize", scaled["MaxSize"])
        if "InstanceType" in template.data:
            spec.setdefault("machineType", template.data["InstanceType"])
        metadata = {
            "httpTokens": options.get("HttpTokens", "optional"),
            "httpPutResponseHopLimit": options.get("HttpPutResponseHopLimit", 1),
        }
        if metadata != _USUAL_METADATA:
            spec["instanceMetadata"] = metadata
    return document


def _without_history(document: Any) -> Any:
    result = copy.deepcopy(document)
    for key in ("creationTimestamp", "generation"):
        result["metadata"].pop(key, None)
    return result
