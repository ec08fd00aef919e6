"""cluster-operator's documents, in both its early and its late schema.

A field carries over into the spec. Every other key has a state that says why it does not.
"""

from collections.abc import Mapping, Sequence
from typing import Annotated, ClassVar, Literal

from pulumi_kops.spec.base import Model, key
from pulumi_kops.spec.labels import Effect, LabelKey, LabelValue
from pulumi_kops.spec.regions import REGION
from pulumi_kops.spec.states import Implied, NoEffect, States, each
from pulumi_kops.spec.values import Count, DnsName, Ipv4Cidr, aws_id, matching

Ami = Annotated[str, aws_id("ami", "an image")]

_NOTHING_TO_DO = "nothing to do"
_BOOKKEEPING = Implied("the API server's bookkeeping")
_OPENSHIFT = NoEffect("the result is Kubernetes, not OpenShift", _NOTHING_TO_DO)
_SDN = NoEffect(
    "OpenShift's pod network is replaced by Cilium, which lets all namespaces reach each other",
    "write NetworkPolicies where they must not",
)


class Metadata(Model):
    name: str = ""
    namespace: str = ""

    states: ClassVar[States] = {
        **each(
            "labels annotations", NoEffect("they were for the management cluster", _NOTHING_TO_DO)
        ),
        **each(
            "creationTimestamp deletionGracePeriodSeconds deletionTimestamp finalizers "
            "generateName generation managedFields ownerReferences resourceVersion selfLink uid",
            _BOOKKEEPING,
        ),
    }


class Reference(Model):
    name: str
    namespace: str = ""

    states: ClassVar[States] = each("apiVersion fieldPath kind resourceVersion uid", _BOOKKEEPING)


class InstanceType(Model):
    instance_type: str | None = None


class MachineHardware(Model):
    aws: InstanceType = InstanceType.empty()


class Aws(Model):
    region: Annotated[str, matching(REGION, "an AWS region", "eu-west-1")]
    key_pair_name: str = ""
    vpc_name: str = ""
    vpc_subnet: str = ""
    """The range of a new VPC, or the name of an existing subnet."""
    defaults: InstanceType = InstanceType.empty()

    states: ClassVar[States] = {
        "accountSecret": NoEffect(
            "Pulumi's AWS provider brings the credentials", "set aws:profile, or AWS's variables"
        ),
        **each(
            "sshSecret sshUser",
            NoEffect(
                "machines set themselves up, without SSH", "set sshAccess if you want to log in"
            ),
        ),
        "sslSecret": NoEffect(
            "the cluster's own CA signs the API's certificate",
            "for one of yours, set api.loadBalancer.sslCertificate",
        ),
    }


class ClusterHardware(Model):
    aws: Aws


class Taint(Model):
    key: LabelKey
    value: LabelValue = ""
    effect: Effect

    states: ClassVar[States] = {"timeAdded": _BOOKKEEPING}


class _Machines(Model):
    node_type: Literal["Master", "Compute"]
    size: Count
    infra: bool = False
    hardware: MachineHardware = MachineHardware.empty()
    node_labels: Mapping[LabelKey, LabelValue] = {}
    node_taints: Sequence[Taint] = ()


class MachineSet(_Machines):
    short_name: DnsName | None = None


class Config(Model):
    service_network_subnet: Ipv4Cidr | None = None
    pod_network_subnet: Ipv4Cidr | None = None

    states: ClassVar[States] = {"sdnPluginName": _SDN}


class Ranges(Model):
    cidr_blocks: Sequence[Ipv4Cidr] = ()


class NetworkConfig(Model):
    services: Ranges = Ranges.empty()
    pods: Ranges = Ranges.empty()
    service_domain: DnsName | None = None


class ClusterDeploymentSpec(Model):
    hardware: ClusterHardware
    cluster_id: Annotated[DnsName | None, key("clusterID")] = None
    cluster_name: DnsName | None = None
    cluster_version_ref: Reference | None = None
    config: Config = Config.empty()
    network_config: NetworkConfig = NetworkConfig.empty()
    default_hardware_spec: MachineHardware = MachineHardware.empty()
    machine_sets: Sequence[MachineSet] = ()


class RegionAmis(Model):
    region: str
    ami: Ami
    master_ami: Annotated[Ami | None, key("masterAMI")] = None


class AwsImages(Model):
    region_amis: Annotated[Sequence[RegionAmis], key("regionAMIs")] = ()


class VmImages(Model):
    aws: Annotated[AwsImages, key("awsVMImages")] = AwsImages.empty()


class ClusterVersionSpec(Model):
    vm_images: VmImages = VmImages.empty()

    states: ClassVar[States] = {
        "version": NoEffect("it is OpenShift's; --kubernetes-version counts", _NOTHING_TO_DO),
        **each(
            "deploymentType images imageFormat openshiftAnsibleImage clusterAPIImage "
            "machineControllerImage openshiftAnsibleImagePullPolicy clusterAPIImagePullPolicy "
            "machineControllerImagePullPolicy",
            _OPENSHIFT,
        ),
    }


class Document(Model):
    metadata: Metadata = Metadata.empty()

    states: ClassVar[States] = {
        **each("apiVersion kind", Implied("it chooses the model")),
        "status": NoEffect("it describes the old cluster", _NOTHING_TO_DO),
    }


class ClusterDeployment(Document):
    spec: ClusterDeploymentSpec


class ClusterVersion(Document):
    spec: ClusterVersionSpec


class AWSClusterProviderConfig(Document, ClusterDeploymentSpec):
    states: ClassVar[States] = {"openshiftConfig": _OPENSHIFT}


class VmImage(Model):
    aws_image: Ami | None = None


class AWSMachineProviderConfig(Document, _Machines):
    cluster_id: Annotated[DnsName | None, key("clusterID")] = None
    cluster_hardware: ClusterHardware | None = None
    cluster_version_ref: Reference | None = None
    vm_image: VmImage = VmImage.empty()


KINDS: dict[str, type[Document]] = {
    "ClusterDeployment": ClusterDeployment,
    "ClusterVersion": ClusterVersion,
    "AWSClusterProviderConfig": AWSClusterProviderConfig,
    "ClusterProviderConfigSpec": AWSClusterProviderConfig,
    "AWSMachineProviderConfig": AWSMachineProviderConfig,
    "MachineSetProviderConfigSpec": AWSMachineProviderConfig,
}
