"""KubeVirt: kubevirt/cloud-provider-kubevirt."""

from collections.abc import Mapping

from pulumi_kops.ccm.formats import yaml_file
from pulumi_kops.ccm.provider import CONFIG_DIR, CloudProvider, Context
from pulumi_kops.ccm.values import Credential, Text

_KUBECONFIG = "infra-kubeconfig"


class KubeVirt(CloudProvider):
    """Signs in to the cluster that runs the virtual machines."""

    name = "kubevirt"
    path = "/bin/kubevirt-cloud-controller-manager"
    repository = "quay.io/kubevirt/kubevirt-cloud-controller-manager"
    tags = {
        **dict.fromkeys(["1.30", "1.31", "1.32"], "v0.5.1"),
        **dict.fromkeys(["1.33", "1.34", "1.35", "1.36"], "v0.6.0"),
    }
    provider_id = "kubevirt://{name}"
    credentials = (("infra_kubeconfig",),)
    secret_files = (_KUBECONFIG,)
    config_file = "cloud.yaml"

    infra_kubeconfig: Credential = None
    infra_namespace: Text | None = None
    """Where the virtual machines are; by default the kubeconfig's namespace."""
    load_balancers: bool = True
    zone_and_region: bool = True
    """Copies these labels from the machine's host, which takes the right to read Nodes there."""

    def config_maps(self, context: Context) -> Mapping[str, Text]:
        config = {
            "kubeconfig": f"{CONFIG_DIR}/{_KUBECONFIG}",
            "namespace": self.infra_namespace,
            "loadBalancer": {"enabled": self.load_balancers},
            "instancesV2": {"enabled": True, "zoneAndRegionEnabled": self.zone_and_region},
        }
        return {"cloud.yaml": yaml_file(config)}

    def secrets(self, context: Context) -> Mapping[str, Text | None]:
        return {_KUBECONFIG: self.infra_kubeconfig}
