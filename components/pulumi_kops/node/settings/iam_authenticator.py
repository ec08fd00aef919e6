"""aws-iam-authenticator, which answers the API server's token webhook on the loopback."""

import hashlib
import json
from collections.abc import Iterator
from typing import Any

from pulumi_kops import kube_objects as kube
from pulumi_kops.agent import paths
from pulumi_kops.agent.config import Document, File, LiveObjects, Unit
from pulumi_kops.agent.kube.kubeconfig import kubeconfig_of
from pulumi_kops.agent.systemd import before_kubelet
from pulumi_kops.kube_objects import LOCAL_API, SYSTEM, Grant, kube_object, literal, variables
from pulumi_kops.node import rendering
from pulumi_kops.node.contributions import Contributions, HostPath
from pulumi_kops.node.documents import patched
from pulumi_kops.spec import Spec
from pulumi_kops.spec.labels import ROLE_LABELS
from pulumi_kops.spec.machine.access import AwsAuthentication
from pulumi_kops.spec.machine.proxy import proxy_environment

_NAME = "aws-iam-authenticator"
_MAPPINGS = f"{_NAME}-mappings"
_IMAGE = f"public.ecr.aws/eks-distro/kubernetes-sigs/{_NAME}:v0.6.20-eks-1-30-7"
_GROUP = "iamauthenticator.k8s.aws"
_PORT = 21362
_USER = 10000
_STATE = f"/var/lib/{_NAME}"
_WEBHOOK = f"{paths.PKI}/{_NAME}.kubeconfig"
_SCRIPT = f"{paths.HOME}/{_NAME}.sh"
_GRANTS = (
    Grant("get list watch", "iamidentitymappings", _GROUP),
    Grant("patch update", "iamidentitymappings/status", _GROUP),
    Grant("create patch update", "events"),
    Grant("get list watch", "configmaps", namespace=SYSTEM),
)

# The API server needs the certificate to start, before any pod could make it. Only this machine's
# API server trusts it, so it need not expire.
_MAKE_CERTIFICATE = f"""set -eu
install -d -m 700 {_STATE}
cd {_STATE}
if [ ! -e cert.pem ]; then
  openssl req -x509 -newkey rsa:2048 -nodes -days 36500 -subj /CN={_NAME} \\
    -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.new
  mv cert.new cert.pem
fi
chown -R {_USER}:{_USER} .
"""


def contributions(spec: Spec) -> Iterator[Contributions]:
    if not (own := spec.cluster.spec.authentication.aws):
        return
    unit = before_kubelet(f"A certificate for {_NAME}", _SCRIPT)
    yield Contributions(
        files=(File(_SCRIPT, _MAKE_CERTIFICATE), File(_WEBHOOK, _webhook())),
        units=(Unit(f"{_NAME}-certificate.service", unit),),
        host_paths=(HostPath("kube-apiserver", f"{_STATE}/cert.pem", "File"),),
        api_server_flags={"authentication-token-webhook-config-file": _WEBHOOK},
        objects=(*kube.service_account(_NAME, _GRANTS).values(), *_server(spec, own)),
    )


def live_objects(spec: Spec) -> LiveObjects | None:
    """The `identityMappings`, which stay out of the node config so that people roll no machine."""
    if not (own := spec.cluster.spec.authentication.aws):
        return None
    if not own.identity_mappings:
        return LiveObjects()
    # One file and not an object each, so that a mapping that leaves the spec stops working.
    config = _mappings(own)
    pod = _pod(spec, own, mapped=True)
    container = {key: pod["containers"][0][key] for key in ("name", "args", "volumeMounts")}
    template = {
        "metadata": {"annotations": {"pulumi-kops/inputs": _digest(config)}},
        "spec": {"containers": [container], "volumes": pod["volumes"]},
    }
    file = kube_object("ConfigMap", _MAPPINGS, data={"config.yaml": config})
    patch = kube_object("DaemonSet", _NAME, spec={"template": template})
    return LiveObjects((file,), (patch,), _digest(json.dumps([file, patch])))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _webhook() -> str:
    cluster = {
        "server": f"https://127.0.0.1:{_PORT}/authenticate",
        "certificate-authority": f"{_STATE}/cert.pem",
    }
    return kubeconfig_of(_NAME, cluster, user={})


def _mappings(own: AwsAuthentication) -> str:
    server: dict[str, list[Any]] = {"mapRoles": [], "mapUsers": []}
    for each in own.identity_mappings:
        kind = "Role" if ":role/" in each.arn else "User"
        entry = {f"{kind.lower()}ARN": each.arn, "username": each.username, "groups": each.groups}
        server[f"map{kind}s"].append(entry)
    return json.dumps({"server": server})


def _server(spec: Spec, own: AwsAuthentication) -> Iterator[Document]:
    if "CRD" in _backends(own):
        yield _mapping_kind()
    # Release 0.1.0 set neither, and setting one now would roll the control planes.
    unset = {"updateStrategy": None, "template": {"spec": {"dnsPolicy": None}}}
    yield patched(kube.daemon_set(_NAME, _pod(spec, own, mapped=False)), {"spec": unset})


def _backends(own: AwsAuthentication) -> list[str]:
    return (own.backend_mode or "MountedFile").split(",")


def _pod(spec: Spec, own: AwsAuthentication, *, mapped: bool) -> kube.Json:
    backends = ["MountedFile", *_backends(own)] if mapped else _backends(own)
    arguments = [
        "server",
        f"--backend-mode={','.join(dict.fromkeys(backends))}",
        "--kubeconfig-pregenerated=true",
        f"--partition={spec.partition}",
        f"--state-dir={_STATE}",
    ]
    if own.cluster_id or mapped or "MountedFile" not in backends:
        arguments.append(literal(f"--cluster-id={own.cluster_id or spec.name}"))
    volumes: dict[str, Document] = {_STATE: {"name": "state", "hostPath": {"path": _STATE}}}
    if "MountedFile" in backends:
        arguments.append(f"--config=/etc/{_NAME}/config.yaml")
        name = _MAPPINGS if mapped else _NAME
        volumes[f"/etc/{_NAME}"] = {"name": "config", "configMap": {"name": name}}
    least = {"requests": {"cpu": "10m", "memory": "20Mi"}}
    health = {"host": "127.0.0.1", "port": _PORT, "path": "/healthz", "scheme": "HTTPS"}
    container = {
        "name": _NAME,
        "image": spec.cluster.spec.assets.mirrored(own.image or _IMAGE),
        "args": arguments,
        "env": variables({"AWS_REGION": spec.region, **LOCAL_API, **proxy_environment(spec)}),
        "resources": patched(least, rendering.resources(own)),
        "livenessProbe": {"httpGet": health},
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
        "volumeMounts": [{"name": v["name"], "mountPath": path} for path, v in volumes.items()],
    }
    return {
        "affinity": kube.node_affinity(ROLE_LABELS["ControlPlane"][0], ROLE_LABELS["APIServer"][0]),
        "containers": [container],
        "securityContext": {"runAsUser": _USER, "runAsGroup": _USER},
        "serviceAccountName": _NAME,
        "volumes": list(volumes.values()),
    }


def _mapping_kind() -> Document:
    schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    version = {"name": "v1alpha1", "served": True, "storage": True}
    kind = {
        "group": _GROUP,
        "scope": "Cluster",
        "names": {"kind": "IAMIdentityMapping", "plural": "iamidentitymappings"},
        "versions": [
            {**version, "schema": {"openAPIV3Schema": schema}, "subresources": {"status": {}}}
        ],
    }
    return kube_object("CustomResourceDefinition", f"iamidentitymappings.{_GROUP}", None, spec=kind)
