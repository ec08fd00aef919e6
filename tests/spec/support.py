"""A small valid spec, and ways to vary and read it."""

import yaml

from pulumi_kops.spec.loading import inspect
from pulumi_kops.spec.reading.sources import Source

PUBLIC_A = {"name": "a", "zone": "eu-west-1a", "type": "Public"}
PRIVATE_A = {"name": "a", "zone": "eu-west-1a", "type": "Private"}
UTILITY_A = {"name": "utility-a", "zone": "eu-west-1a", "type": "Utility"}


def document(kind, name, spec):
    return {
        "apiVersion": "kops.k8s.io/v1alpha2",
        "kind": kind,
        "metadata": {"name": name},
        "spec": {key: value for key, value in spec.items() if value is not None},
    }


def etcd(**member):
    return [{"name": "main", "etcdMembers": [{"name": "a", "instanceGroup": "cp", **member}]}]


def documents(cluster=(), nodes=(), control_plane=(), name="test.example.com", more=()):
    """The arguments replace keys of each document's `spec`; None deletes one."""
    base = {"kubernetesVersion": "1.34.3", "subnets": [PUBLIC_A], "etcdClusters": etcd()}
    base |= {"kubernetesApiAccess": ["198.51.100.0/24"], "networking": {"cni": {}}}
    return [
        document("Cluster", name, {**base, **dict(cluster)}),
        document(
            "InstanceGroup", "cp", {"role": "Master", "subnets": ["a"], **dict(control_plane)}
        ),
        document("InstanceGroup", "nodes", {"role": "Node", "subnets": ["a"], **dict(nodes)}),
        *more,
    ]


def spec_text(**changes):
    return yaml.dump_all(documents(**changes), Dumper=yaml.CSafeDumper, sort_keys=False)


def problems(text=None, **changes):
    """Errors and warnings."""
    return inspect([Source("spec.yaml", spec_text(**changes) if text is None else text)])[1]


def loaded(text=None, **changes):
    spec, found = inspect([Source("spec.yaml", spec_text(**changes) if text is None else text)])
    assert [str(problem) for problem in found if not problem.warning] == []
    return spec


def migrated(text):
    from pulumi_kops.spec.migrate import migrate

    return loaded(migrate([Source("spec.yaml", text)]).text)
