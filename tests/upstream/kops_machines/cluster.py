"""A cluster that the real kOps has built, and whose machines run `nodeup.py`.

The keys, the API server's flags and the add-ons' objects are those in kOps' state store.
"""

import base64
import contextlib
import io
import json
import lzma
import os
import secrets
import zipfile
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import yaml

from pulumi_kops import layout, load
from pulumi_kops.ccm import Aws
from pulumi_kops.node.archive import agent_archive
from pulumi_kops.node.config import Provisioned, node_config
from pulumi_kops.node.downloads import CHECKSUMS_VARIABLE
from pulumi_kops.sandbox.fleet.boot import has_role
from pulumi_kops.sandbox.kubeclient import Client
from pulumi_kops.sandbox.machines.image import cloud_controller
from pulumi_kops.sandbox.machines.standins.controller import CloudControllers
from tests.machines.harness import LiveCluster, repeatedly
from tests.takeover.manager_state import manager_state
from tests.upstream.kops import RELEASE, kops_in
from tests.upstream.taking_over import BUCKET, Move, write_as_etcd_manager

NAME = "moving.example.com"
_KEYSETS = ["kubernetes-ca", "apiserver-aggregator-ca", "service-account", "etcd-clients-ca"]
_KEYSETS += ["etcd-peers-ca-main", "etcd-peers-ca-events"]
_API_SERVER = {
    "allowPrivileged": "allow-privileged",
    "anonymousAuth": "anonymous-auth",
    "apiAudiences": "api-audiences",
    "authorizationMode": "authorization-mode",
    "enableAdmissionPlugins": "enable-admission-plugins",
    "etcdServers": "etcd-servers",
    "etcdServersOverrides": "etcd-servers-overrides",
    "kubeletPreferredAddressTypes": "kubelet-preferred-address-types",
    "requestheaderAllowedNames": "requestheader-allowed-names",
    "requestheaderGroupHeaders": "requestheader-group-headers",
    "requestheaderUsernameHeaders": "requestheader-username-headers",
    "securePort": "secure-port",
    "serviceAccountIssuer": "service-account-issuer",
    "serviceClusterIPRange": "service-cluster-ip-range",
}
_MANAGER = {
    "allocateNodeCIDRs": "allocate-node-cidrs",
    "cloudProvider": "cloud-provider",
    "clusterCIDR": "cluster-cidr",
    "clusterName": "cluster-name",
    "configureCloudRoutes": "configure-cloud-routes",
    "useServiceAccountCredentials": "use-service-account-credentials",
}


class KopsCluster(LiveCluster):
    """`api` and `kubectl` use the kubeconfig that kOps has exported, from first to last."""

    def __init__(self, kops, move):
        self.kops, self.move, self.sandbox, self.stack = kops, move, kops.sandbox, move.stack
        services = ("ec2", "autoscaling", "logs", "s3")
        self.ec2, self.autoscaling, self._logs, self._s3 = map(self.sandbox.cloud.client, services)
        self.files = self.sandbox.fleet.repository / "kops"

    def connect(self):
        pass

    def log(self, machine):
        return super().log(machine) if self.is_ours(machine) else []

    def is_ours(self, machine):
        return layout.REVISION_TAG in self.instances()[machine].tags

    def stored(self, name):
        return self._s3.get_object(Bucket=BUCKET, Key=f"{NAME}/{name}")["Body"].read().decode()

    def build(self):
        kops, settings = self.kops, self.sandbox.settings
        flags = ("--dns=none", "--networking=kubenet", "--node-count=2")
        documents = kops.describe(NAME, *flags, "--set=spec.encryptionConfig=true")
        kops.run("create", "--filename=-", given=documents)
        encryption = _encryption()
        secret = ("create", "secret", "encryptionconfig", f"--name={NAME}", "--filename=-")
        kops.run(*secret, given=encryption)
        kops.run("update", "cluster", NAME, "--yes", "--create-kube-config=false")
        kops.run("export", "kubeconfig", NAME, "--admin", f"--kubeconfig={settings.kubeconfig}")
        self.kubeconfig = yaml.safe_load(settings.kubeconfig.read_text())
        self.api = Client(self.kubeconfig, settings)
        (settings.temporary / "kops.yaml").write_text(documents)
        self.spec = load(settings.temporary / "kops.yaml")
        applied = yaml.safe_load(self.stored("cluster-completed.spec"))["spec"]
        self._serve_etcd(applied["etcdClusters"][0]["version"])
        self._publish("plan.json", self._plan(applied, encryption))
        write_as_etcd_manager(self.sandbox, NAME)

    def apply_addons(self):
        """As kOps' channels do, with the images that the sandbox has."""
        for addon in yaml.safe_load(self.stored("addons/bootstrap-channel.yaml"))["spec"]["addons"]:
            objects = list(
                filter(None, yaml.safe_load_all(self.stored(f"addons/{addon['manifest']}")))
            )
            for each in objects:
                pod = each.get("spec", {}).get("template", {}).get("spec", {})
                for container in pod.get("containers", ()):
                    container |= self._runnable(container["name"])
            if objects:
                words = ("apply", "--server-side", "--field-manager=kops", "--filename=-")
                self.until(lambda: self.kubectl(*words, given=yaml.safe_dump_all(objects)))  # noqa: B023

    def stand_in_for_the_rest(self):
        """For the load balancer's private addresses, and for kops-controller's labels."""
        instances = self.instances()
        planes = (each for each in instances.values() if has_role(each, "ControlPlane"))
        self._publish("servers.json", [each.private_ip for each in planes])
        prefix, new = layout.NODE_LABEL_TAG_PREFIX, {"labelSelector": f"!{layout.GROUP_TAG}"}
        for each in self.api.request("GET", "/api/v1/nodes", **new)["items"]:
            tags = instances[name := each["metadata"]["name"]].tags.items()
            labels = {key.removeprefix(prefix): v for key, v in tags if key.startswith(prefix)}
            patch, kind = {"metadata": {"labels": labels}}, "application/merge-patch+json"
            self.api.request("PATCH", f"/api/v1/nodes/{name}", patch, content_type=kind)

    def _runnable(self, container):
        return {
            "aws-cloud-controller-manager": {
                "image": cloud_controller.NAMES[-1],
                "command": [Aws.path],
            },
            "coredns": {"image": f"registry.k8s.io/coredns/coredns:v{self.spec.release.coredns}"},
        }.get(container, {})

    def _publish(self, name, content):
        (self.files / "draft").with_suffix(f".{name}").write_text(json.dumps(content))
        (self.files / "draft").with_suffix(f".{name}").rename(self.files / name)

    def _plan(self, applied, encryption):
        keys = {}
        for name in _KEYSETS:
            [item] = yaml.safe_load(self.stored(f"pki/private/{name}/keyset.yaml"))["spec"]["keys"]
            keys[f"{name}.crt"] = base64.b64decode(item["publicMaterial"]).decode()
            keys[f"{name}.key"] = base64.b64decode(item["privateMaterial"]).decode()
        tokens = {each["name"]: secrets.token_urlsafe(16) for each in applied["etcdClusters"]}
        version = applied["etcdClusters"][0]["version"]
        with mock.patch.dict(os.environ, self.sandbox.environment):
            plumbing = {
                role: node_config(self.spec, self.spec.groups(role)[0], Provisioned(""))
                for role in ("ControlPlane", "Node")
            }
        server = self.kubeconfig["clusters"][0]["cluster"]["server"]
        return {
            "version": applied["kubernetesVersion"],
            "keys": keys,
            "names": [layout.internal_api_name(NAME), server.removeprefix("https://")],
            "apiServer": _flags(applied["kubeAPIServer"], _API_SERVER),
            "manager": _flags(applied["kubeControllerManager"], _MANAGER),
            "encryption": encryption,
            "tokens": tokens,
            "states": {
                name: base64.b64encode(manager_state(token, version)).decode()
                for name, token in tokens.items()
            },
            "plumbing": plumbing,
        }

    def _serve_etcd(self, version):
        """The sandbox's build also stands for the patch release that kOps runs."""
        repository, environment = self.sandbox.fleet.repository, self.sandbox.environment
        pinned, sums = self.spec.release.etcd, Path(environment[CHECKSUMS_VARIABLE]).read_text()
        for line in (each for each in sums.splitlines() if f"etcd-v{pinned}-" in each):
            path = line.split()[1]
            (repository / path.replace(pinned, version)).parent.mkdir(exist_ok=True)
            os.link(repository / path, repository / path.replace(pinned, version))
            sums += f"{line.replace(pinned, version)}\n"
        (self.files / "SHA256SUMS").write_text(sums)
        environment[CHECKSUMS_VARIABLE] = str(self.files / "SHA256SUMS")


def _flags(settings, names):
    def text(value):
        return ",".join(value) if isinstance(value, list) else json.dumps(value).strip('"')

    return {flag: text(settings[key]) for key, flag in names.items() if key in settings}


def _encryption():
    key = {"name": "kops", "secret": base64.b64encode(secrets.token_bytes(32)).decode()}
    entry = {"resources": ["secrets"], "providers": [{"aescbc": {"keys": [key]}}]}
    header = {"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration"}
    return yaml.safe_dump({**header, "resources": [entry]})


def _nodeup():
    """A zipapp, compressed as kOps' user data expects."""
    agent, file = zipfile.ZipFile(io.BytesIO(agent_archive())), io.BytesIO()
    file.write(b"#!/usr/bin/python3\n")
    with zipfile.ZipFile(file, "w") as archive:
        for name in set(agent.namelist()) - {"__main__.py"}:
            archive.writestr(name, agent.read(name))
        archive.write(Path(__file__).with_name("nodeup.py"), "__main__.py")
    return lzma.compress(file.getvalue(), check=lzma.CHECK_CRC32, preset=0)


@contextlib.contextmanager
def kops_cluster(sandbox, folder):
    nodeup, fleet = _nodeup(), sandbox.fleet
    (fleet.repository / RELEASE / "linux/amd64").mkdir(parents=True)
    (fleet.repository / RELEASE / "linux/amd64/nodeup.xz").write_bytes(nodeup)
    xz = fleet._host.layer / "usr/local/bin/xz"  # which a cloud image has
    xz.parent.mkdir(parents=True, exist_ok=True)
    xz.write_text('#!/bin/sh\nexec busybox xz "$@"\n')
    xz.chmod(0o755)
    with kops_in(sandbox, nodeup) as kops:
        live = KopsCluster(kops, Move(sandbox, NAME, folder))

        def as_if_ours(_, server):
            """What the sandbox's stand-ins would read from the user data of a machine of ours."""
            plane = SimpleNamespace(cluster_configuration={"controllerManager": {"extraArgs": []}})
            config = SimpleNamespace(addons=None, control_plane=plane, containerd="conf_template")
            kubeconfig = json.loads(json.dumps(live.kubeconfig))
            kubeconfig["clusters"][0]["cluster"]["server"] = f"https://{NAME}:443"
            return config, kubeconfig

        with mock.patch.object(CloudControllers, "_read", as_if_ours):
            live.build()
            with repeatedly(live.stand_in_for_the_rest, 2):
                live.apply_addons()
                live.until(lambda: live.ready_nodes() == set(live.machines()))
                yield live
