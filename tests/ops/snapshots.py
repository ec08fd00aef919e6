"""Small snapshots, and the node config and keys that they are checked against."""

import base64
import functools
import hashlib
import struct

from nacl.secret import SecretBox

from pulumi_kops.node.config import Provisioned, node_config
from tests.ops.authority import ENCRYPTION_KEY, authority
from tests.spec.support import loaded

PAGE = 4096
AUTHORITY_MAP = "configmaps/kube-system/kube-root-ca.crt"


@functools.cache
def default_config(version):
    return config_text(kubernetesVersion=version)


def config_text(**cluster):
    spec = loaded(cluster={"kubernetesVersion": "1.33.5", **cluster})
    return node_config(spec, spec.group("cp"), Provisioned("store")).encode()


def secret(key=ENCRYPTION_KEY):
    return b"k8s:enc:secretbox:v1:1:" + SecretBox(base64.b64decode(key)).encrypt(b"k8s\0secret")


def snapshot_bytes(objects=(), nodes=()):
    """Of the tests' cluster. `objects` are by their path under /registry; None leaves one out."""
    every = {
        AUTHORITY_MAP: authority()[0].encode(),
        "configmaps/kube-system/kubeadm-config": b"clusterName: test.example.com\n",
        "secrets/default/precious": secret(),
        **{f"minions/{name}": b"k8s\0" for name in nodes},
        **dict(objects),
    }
    records = [
        (
            struct.pack(">QcQ", revision, b"_", 0),
            _field(1, f"/registry/{name}".encode()) + _field(5, value),
        )
        for revision, (name, value) in enumerate(every.items())
        if value is not None
    ]
    meta = struct.pack("<16xI4xI4xQ24xQ", 0xED0CDAED, PAGE, 2, 1)
    pages = (meta, meta, _leaf([(b"key", struct.pack("<Q8x", 3))]), _leaf(records))
    return sealed(b"".join(page + bytes(-len(page) % PAGE) for page in pages))


def sealed(content):
    return content + hashlib.sha256(content).digest()


def _field(number, data):
    return bytes([number << 3 | 2, len(data) & 0x7F | 0x80, len(data) >> 7]) + data


def _leaf(pairs):
    elements, data = b"", b""
    for index, (key, value) in enumerate(pairs):
        distance = 16 * (len(pairs) - index) + len(data)
        elements += struct.pack("<4xIII", distance, len(key), len(value))
        data += key + value
    return struct.pack("<8xHH4x", 2, len(pairs)) + elements + data
