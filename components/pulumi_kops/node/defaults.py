"""What machines get when the spec says nothing more."""

import json
from collections.abc import Iterator, Sequence
from ipaddress import ip_network

from pulumi_kops import layout
from pulumi_kops.agent import paths
from pulumi_kops.agent.config import Backups, File, Unit
from pulumi_kops.agent.systemd import service
from pulumi_kops.kube_objects import cluster_role_binding
from pulumi_kops.node.contributions import Contributions
from pulumi_kops.spec import InstanceGroup, Spec
from pulumi_kops.spec.values import seconds

CRI = "io.containerd.grpc.v1.cri"

_CREDENTIAL_PROVIDERS = f"{paths.KUBERNETES}/credential-providers.json"
_CNI_TEMPLATE = "/etc/containerd/kubenet.template"
_MASQUERADE = f"{paths.HOME}/masquerade.sh"
_NEEDRESTART = "/etc/needrestart/conf.d/pulumi-kops.conf"
_HEALTH_PATHS = ("/healthz", "/livez", "/readyz")


def defaults(spec: Spec, group: InstanceGroup) -> Iterator[Contributions]:
    yield from (_kernel(spec), _containerd(), _kubelet(spec), ecr(spec), _no_restarts())
    if group.spec.role != "Node":
        yield from (_control_plane(spec), _etcd(spec), _addons())
    if spec.pod_network == "kubenet":
        yield _kubenet(spec)


def _kernel(spec: Spec) -> Contributions:
    return Contributions(
        packages=("iptables",),
        kernel_modules=("overlay", "br_netfilter"),
        sysctls={
            "fs.inotify.max_user_instances": "8192",
            "fs.inotify.max_user_watches": "524288",
            # The kubelet insists on these five.
            "kernel.keys.root_maxbytes": "25000000",
            "kernel.keys.root_maxkeys": "1000000",
            "kernel.panic": "10",
            "kernel.panic_on_oops": "1",
            "vm.overcommit_memory": "1",
            "net.bridge.bridge-nf-call-iptables": "1",
            "net.bridge.bridge-nf-call-ip6tables": "1",
            "net.core.somaxconn": "32768",
            "net.ipv4.ip_forward": "1",
            "net.ipv4.ip_local_reserved_ports": "{}-{}".format(*spec.node_port_range),
            # A VPC reuses addresses, and below this many ARP entries no stale one is dropped.
            "net.ipv4.neigh.default.gc_thresh1": "0",
            "net.ipv6.conf.all.forwarding": "1" if spec.is_ipv6 else None,
            "net.ipv6.conf.all.accept_ra": "2" if spec.is_ipv6 else None,
            "vm.max_map_count": "1048576",
        },
    )


def _containerd() -> Contributions:
    runc = {"runtime_type": "io.containerd.runc.v2", "options": {"SystemdCgroup": True}}
    cri = {
        "containerd": {"default_runtime_name": "runc", "runtimes": {"runc": runc}},
        "registry": {"config_path": paths.REGISTRY_HOSTS},
    }
    # Version 2 is the one that both containerd 1.7 and 2 read.
    config = {"version": 2, "imports": ["/etc/containerd/conf.d/*.toml"], "plugins": {CRI: cri}}
    return Contributions(containerd_config=config)


def _kubelet(spec: Spec) -> Contributions:
    return Contributions(
        kubelet_flags={
            "cloud-provider": "external",
            "config": paths.KUBELET_CONFIG,
            "config-dir": paths.KUBELET_CONFIG_DIR,
            "kubeconfig": paths.KUBELET_KUBECONFIG,
        },
        kubelet_config={
            "apiVersion": "kubelet.config.k8s.io/v1beta1",
            "kind": "KubeletConfiguration",
            "authentication": {
                "anonymous": {"enabled": False},
                "webhook": {"enabled": True},
                "x509": {"clientCAFile": paths.CA},
            },
            "authorization": {"mode": "Webhook"},
            "cgroupDriver": "systemd",
            "clusterDNS": [str(ip_network(spec.service_cidr)[10])],
            "clusterDomain": spec.cluster.spec.cluster_dns_domain,
            "failCgroupV1": False,
            "runtimeRequestTimeout": "15m",
            "serializeImagePulls": False,
            "shutdownGracePeriod": "30s",
            "shutdownGracePeriodCriticalPods": "10s",
            "staticPodPath": paths.MANIFESTS,
            "tlsCertFile": paths.KUBELET_SERVER,
            "tlsPrivateKeyFile": paths.KUBELET_SERVER,
        },
    )


def ecr(spec: Spec, more_images: Sequence[str] = ()) -> Contributions:
    provider = {
        "name": "ecr-credential-provider",
        "apiVersion": "credentialprovider.kubelet.k8s.io/v1",
        "args": ["get-credentials"],
        "defaultCacheDuration": "12h",
        "env": [{"name": "AWS_REGION", "value": spec.region}],
        "matchImages": [
            *(f"*.dkr.{name}.*.{spec.dns_suffix}" for name in ("ecr", "ecr-fips")),
            *more_images,
        ],
    }
    kind = {"apiVersion": "kubelet.config.k8s.io/v1", "kind": "CredentialProviderConfig"}
    return Contributions(
        files=(File(_CREDENTIAL_PROVIDERS, json.dumps({**kind, "providers": [provider]})),),
        kubelet_flags={
            "image-credential-provider-bin-dir": paths.CREDENTIAL_PROVIDERS,
            "image-credential-provider-config": _CREDENTIAL_PROVIDERS,
        },
    )


def _no_restarts() -> Contributions:
    """Ubuntu restarts each service whose libraries are upgraded, on all machines within an hour.

    That would cut every connection to the API, and mark pods not ready.
    """
    units = "containerd|kubelet|pulumi-kops-forwarder"
    line = rf"$nrconf{{override_rc}}{{qr(^({units})\.service$)}} = 0;"
    return Contributions(files=(File(_NEEDRESTART, f"{line}\n"),))


def _kubenet(spec: Spec) -> Contributions:
    addresses = {"type": "host-local", "ranges": [[{"subnet": "{{.PodCIDR}}"}]]}
    bridge = {"bridge": "cbr0", "isDefaultGateway": True, "hairpinMode": True, "ipam": addresses}
    ports = {"type": "portmap", "capabilities": {"portMappings": True}}
    plugins = [{"type": "bridge", **bridge}, ports]
    template = json.dumps({"cniVersion": "1.0.0", "name": "kubenet", "plugins": plugins})
    # The bridge plugin's own masquerading would also hide pods from the pods of other nodes.
    rule = (
        f"POSTROUTING -s {spec.pod_cidr} ! -d {spec.non_masquerade_cidr}"
        " -m addrtype ! --dst-type LOCAL -j MASQUERADE"
    )
    script = f"iptables -w -t nat -C {rule} 2>/dev/null || iptables -w -t nat -A {rule}\n"
    unit = service(
        "Pod traffic leaves with the node's address", ["/bin/sh", _MASQUERADE], once=True
    )
    return Contributions(
        containerd_config={"plugins": {CRI: {"cni": {"conf_template": _CNI_TEMPLATE}}}},
        files=(File(_CNI_TEMPLATE, template), File(_MASQUERADE, script)),
        units=(Unit("kubenet-masquerade.service", unit),),
    )


def _control_plane(spec: Spec) -> Contributions:
    elsewhere = {"events": "/events", "leases": "coordination.k8s.io/leases"}
    overrides = ",".join(
        f"{resource}#https://127.0.0.1:{layout.ETCD_PORTS[name][0]}"
        for name, resource in elsewhere.items()
        if any(etcd.name == name for etcd in spec.cluster.spec.etcd_clusters)
    )
    version = "v1" if spec.kubernetes_version.minor >= 34 else "v1beta1"
    return Contributions(
        api_server_flags={
            "api-audiences": "kubernetes.svc.default",
            "authentication-config": paths.AUTHENTICATION_CONFIG,
            "enable-bootstrap-token-auth": "false",
            "encryption-provider-config": paths.ENCRYPTION_CONFIG,
            "etcd-servers-overrides": overrides or None,
            "kubelet-certificate-authority": paths.CA,
            "profiling": "false",
            "service-account-issuer": layout.default_issuer(spec.name),
            "service-node-port-range": "{}-{}".format(*spec.node_port_range),
        },
        controller_manager_flags={"profiling": "false"},
        scheduler_flags={"profiling": "false"},
        authentication={
            "apiVersion": f"apiserver.config.k8s.io/{version}",
            "kind": "AuthenticationConfiguration",
            "anonymous": {"enabled": True, "conditions": [{"path": p} for p in _HEALTH_PATHS]},
        },
    )


def _etcd(spec: Spec) -> Contributions:
    clusters = spec.cluster.spec.etcd_clusters
    version = next((etcd.version for etcd in clusters if etcd.version), spec.release.etcd)
    experimental = "EXPERIMENTAL_" if version.removeprefix("v").startswith("3.5.") else ""
    environment = {
        "ETCD_SNAPSHOT_COUNT": "10000",
        f"ETCD_{experimental}WATCH_PROGRESS_NOTIFY_INTERVAL": "5s",
    }
    return Contributions(
        etcd_environment={etcd.name: environment for etcd in clusters},
        etcd_backups={
            etcd.name: Backups(
                int(seconds(etcd.manager.backup_interval)),
                etcd.manager.backup_retention_days,
                etcd.backups.backup_store,
            )
            for etcd in clusters
        },
    )


def _addons() -> Contributions:
    admins, api_server = "kubeadm:cluster-admins", "kube-apiserver-kubelet-client"
    return Contributions(
        kubeadm_addons={"coredns": True, "kube-proxy": True},
        kube_proxy_config={
            "apiVersion": "kubeproxy.config.k8s.io/v1alpha1",
            "kind": "KubeProxyConfiguration",
        },
        objects=(
            cluster_role_binding(admins, "cluster-admin", "Group", admins),
            cluster_role_binding(
                "pulumi-kops:kubelet-api", "system:kubelet-api-admin", "User", api_server
            ),
        ),
    )
