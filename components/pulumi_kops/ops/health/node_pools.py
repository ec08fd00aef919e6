"""What Karpenter's objects say of the groups that it launches."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from pulumi_kops import layout
from pulumi_kops.ops.access.kubernetes import Kubernetes
from pulumi_kops.ops.errors import ignoring_status
from pulumi_kops.ops.health.kubernetes_status import condition, holds
from pulumi_kops.ops.health.templates import Template

NODE_CLASSES = "/apis/karpenter.k8s.aws/v1/ec2nodeclasses"
NODE_POOLS = "/apis/karpenter.sh/v1/nodepools"
NODE_CLAIMS = "/apis/karpenter.sh/v1/nodeclaims"


@dataclass(frozen=True)
class NodePool:
    described: Any
    node_class: Any
    drifted: Mapping[str, str]
    """By instance id, why Karpenter finds a machine out of date. It notices a moment late."""

    @property
    def template(self) -> Template:
        metadata, spec = self.node_class["metadata"], self.node_class["spec"]
        tags = [{"Key": key, "Value": value} for key, value in spec.get("tags", {}).items()]
        data = {
            "ImageId": spec["amiSelectorTerms"][0].get("id"),
            "TagSpecifications": [{"ResourceType": "instance", "Tags": tags}],
        }
        return Template(metadata["name"], metadata["generation"], data)

    @property
    def obstacle(self) -> str | None:
        """Why Karpenter launches nothing from it. The node class gives the more exact reason."""
        said = (condition(each, "Ready") for each in (self.node_class, self.described))
        return next((each.get("message") for each in said if each.get("status") == "False"), None)

    @property
    def promised(self) -> int:
        """How many machines Karpenter has undertaken to keep, whether or not pods need them."""
        accepted = holds(self.described, "Ready")
        return int(self.described["spec"].get("replicas", 0)) if accepted else 0

    @property
    def rolls(self) -> bool:
        """Whether Karpenter replaces what has drifted."""
        budgets = self.described["spec"].get("disruption", {}).get("budgets", [])
        applying = (each for each in budgets if "Drifted" in each.get("reasons", ["Drifted"]))
        return all(each["nodes"] not in ("0", "0%") for each in applying)

    def node_on_demand(self, machines: int) -> Any:
        """What is known of the Node that a waiting pod would get; None if it would get none."""
        spec = self.described["spec"]
        most = spec.get("limits", {}).get("nodes")
        if "replicas" in spec or self.obstacle or (most is not None and machines >= int(most)):
            return None
        template = spec["template"]
        needs = (need for need in template["spec"]["requirements"] if need["operator"] == "In")
        labels = {need["key"]: need["values"][0] for need in needs}
        labels |= template.get("metadata", {}).get("labels", {})
        return {"metadata": {"labels": labels}, "spec": template["spec"]}


def node_pools(api: Kubernetes) -> dict[str, NodePool] | None:
    """By name. None if the caller may not read them."""
    with ignoring_status(403):
        classes = {each["metadata"]["name"]: each for each in node_classes(api)}
        pools = {each["metadata"]["name"]: each for each in api.each(NODE_POOLS)} if classes else {}
        drifted = _drifted(api.each(NODE_CLAIMS) if pools else ())
        return {n: NodePool(pools[n], classes[n], drifted[n]) for n in pools.keys() & classes}
    return None


def node_classes(api: Kubernetes) -> list[Any]:
    """There are none while the control plane rolls in the update that installs Karpenter."""
    with ignoring_status(404):
        return list(api.each(NODE_CLASSES))
    return []


def _drifted(claims: Iterable[Any]) -> defaultdict[str, dict[str, str]]:
    """The reason for each drifted machine, by pool and instance id."""
    drifted: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for claim in claims:
        if holds(claim, "Drifted"):
            pool = claim["metadata"].get("labels", {}).get(layout.NODE_POOL_TAG, "")
            machine = claim["status"].get("providerID", "").rpartition("/")[2]
            drifted[pool][machine] = condition(claim, "Drifted")["reason"]
    return drifted
