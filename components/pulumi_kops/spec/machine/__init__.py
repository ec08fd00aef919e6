"""The settings of what runs on the machines, as mixins of the cluster's and a group's spec."""

from collections.abc import Sequence
from typing import Annotated, ClassVar

from pulumi_kops.spec.base import Model, key
from pulumi_kops.spec.machine.control_plane import Authorization, KubeApiServer
from pulumi_kops.spec.machine.files import Assets, UserData
from pulumi_kops.spec.machine.kubelet import Kubelet
from pulumi_kops.spec.states import Implied, Retired, States, equals, unsupported

# Importing a module registers its rules.
RULE_MODULES: tuple[str, ...] = ()


class MachineSettings(Model):
    kubelet: Kubelet = Kubelet.empty()
    kube_api_server: Annotated[KubeApiServer, key("kubeAPIServer")] = KubeApiServer.empty()
    authorization: Authorization = Authorization.empty()
    assets: Assets = Assets.empty()

    states: ClassVar[States] = {
        "containerRuntime": (
            Implied("containerd is the only runtime", when=equals("containerd")),
            Retired("containerd is the only runtime"),
        ),
        "docker": Retired("Kubernetes no longer runs on Docker", "use the containerd block"),
        "isolateMasters": (
            Implied("the control plane runs kube-proxy", when=equals(False)),
            Retired(
                "add-ons on the control plane need to reach Services",
                "delete the key; the control plane's taint keeps workloads away",
            ),
        ),
        "nodeAuthorization": Retired("a joining machine always has to prove its identity"),
        **unsupported(
            "authentication containerd egressProxy encryptionConfig fileAssets hooks "
            "kubeControllerManager kubeProxy kubeScheduler masterKubelet ntp packages "
            "sysctlParameters updatePolicy useHostCertificates"
        ),
    }


class GroupMachineSettings(Model):
    additional_user_data: Sequence[UserData] = ()
    """More parts for cloud-init."""

    states: ClassVar[States] = unsupported(
        "compressUserData containerd fileAssets hooks kubelet packages sysctlParameters "
        "updatePolicy volumeMounts"
    )
