"""The zones to which a pod's persistent volumes tie it."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from pulumi_kops.ops.access.connection import Connection
from pulumi_kops.ops.errors import ignoring_status

_ZONE = "topology.kubernetes.io/zone"
_ZONE_KEYS = (_ZONE, "topology.ebs.csi.aws.com/zone", "failure-domain.beta.kubernetes.io/zone")


class VolumeZones:
    """Lists the volumes once, and only if a pod has a claim."""

    def __init__(self, cluster: Connection) -> None:
        self._cluster = cluster

    def allow(self, pod: Any, node: Any) -> bool:
        zone = node["metadata"].get("labels", {}).get(_ZONE)
        return not zone or all(zone in self._by_claim.get(claim, {zone}) for claim in _claims(pod))

    @cached_property
    def _by_claim(self) -> dict[tuple[str, str], set[str]]:
        """Empty for a caller who may not list volumes."""
        with ignoring_status(403):
            return {
                (claim["namespace"], claim["name"]): zones
                for volume in self._cluster.kubernetes.each("/api/v1/persistentvolumes")
                if volume.get("status", {}).get("phase") == "Bound"
                if (claim := volume["spec"].get("claimRef")) and (zones := _zones(volume))
            }
        return {}


def _claims(pod: Any) -> Iterator[tuple[str, str]]:
    for volume in pod["spec"].get("volumes", []):
        if claim := volume.get("persistentVolumeClaim"):
            yield pod["metadata"]["namespace"], claim["claimName"]


def _zones(volume: Any) -> set[str]:
    terms = volume["spec"].get("nodeAffinity", {}).get("required", {}).get("nodeSelectorTerms", [])
    needs = (need for term in terms for need in term.get("matchExpressions", []))
    return {
        zone
        for need in needs
        if need["key"] in _ZONE_KEYS and need["operator"] == "In"
        for zone in need["values"]
    }
