"""Puts an edit before the guard, in a cluster whose machines booted with real user data."""

import base64
import json
from dataclasses import replace
from types import SimpleNamespace

from pulumi_kops import layout
from pulumi_kops.node.config import Provisioned, node_config
from pulumi_kops.node.user_data import StoredObject, user_data
from pulumi_kops.ops.guard.facts import facts_of
from pulumi_kops.ops.guard.living import Living
from pulumi_kops.ops.guard.model import Facts
from pulumi_kops.ops.guard.refusals import refusals
from pulumi_kops.plugins.extension import extend
from pulumi_kops.spec.addons.manifests import own_objects
from pulumi_kops.spec.issuers import published_issuer
from tests.ops.authority import with_keys
from tests.ops.world import NAME, World

_FIRST_RELEASE = "name kubernetes_version pod_network subnets ipv6_ranges roles unbalanced_api etcd"
IDENTITY = {"identity": {}}


def aescbc(*names):
    secrets = (base64.b64encode(name.encode().ljust(32)).decode() for name in names)
    return {
        "aescbc": {"keys": [{"name": n, "secret": s} for n, s in zip(names, secrets, strict=True)]}
    }


def encrypting(*providers, resources=("secrets",)):
    """The keys of a cluster's spec that give it an encryption file of its own."""
    path, kind = "/srv/kubernetes/encryption.yaml", "EncryptionConfiguration"
    entry = {"resources": resources, "providers": providers}
    document = {"apiVersion": "apiserver.config.k8s.io/v1", "kind": kind, "resources": [entry]}
    return {
        "kubeAPIServer": {"encryptionProviderConfig": path},
        "fileAssets": [{"path": path, "roles": ["ControlPlane"], "content": json.dumps(document)}],
    }


def facts(spec, plugins=None, saved=None):
    return facts_of(extend(spec, plugins), own_objects(spec, fetch=None), saved)


def of_first_release(spec):
    now = facts(spec).model_dump()
    fixed = dict(list(now["fixed"].items())[:10])
    return Facts(**{key: now[key] for key in _FIRST_RELEASE.split()}, fixed=fixed)


def running(*specs):
    """A control plane for each."""
    world, launched_with = with_keys(World(len(specs))), {}
    for machine, spec in zip(world.of("control-plane"), specs, strict=True):
        group, key = spec.groups("ControlPlane")[0], layout.config_key("ControlPlane", machine.id)
        known = Provisioned("store", service_account_issuer=published_issuer(spec))
        machine.template = replace(machine.template, version=str(spec.kubernetes_version))
        world.aws.objects[key] = node_config(spec, group, known).encode()
        stored = StoredObject(key, "1", "0")
        launched_with[machine.id] = user_data(spec, group, "store", stored, stored, "CA")
    world.aws.describe_instance_attribute = lambda InstanceId, Attribute: {
        "UserData": {"Value": base64.b64encode(launched_with[InstanceId]).decode()}
    }
    return world


def holding(files):
    world = World(1)
    world.aws.objects[layout.KEYS_KEY] = json.dumps(files).encode()
    return world


def living(world):
    world.aws.__dict__.setdefault("describe_instance_attribute", lambda **_: {})
    return Living(lambda: world.aws, NAME, "store")


def verdict(before, after, world=None, confirmed=()):
    """Each side is a spec, or facts."""
    old, new = (each if isinstance(each, Facts) else facts(each) for each in (before, after))
    said = []
    refused = refusals(old, new, living(world or World(1)), confirmed, said.append)
    return SimpleNamespace(refused=refused, said=said)


def judged(before, after, world=None):
    return verdict(before, after, world).refused
