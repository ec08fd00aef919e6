"""What a spec's machines are told."""

import json
import tomllib

from pulumi_kops.agent import paths, records
from pulumi_kops.agent.config import NodeConfig
from pulumi_kops.node.config import Provisioned, node_config
from tests.spec.support import loaded, problems


class Machine:
    def __init__(self, spec, group):
        text = node_config(spec, spec.group(group), Provisioned("bucket", "CA"))
        self.config = records.loads(NodeConfig, text)
        self.files = {file.path: file for file in self.config.files}
        self.units = {unit.name: unit.content for unit in self.config.units}
        self.kubelet = self.config.kubelet.config
        self.containerd = tomllib.loads(self.config.containerd)

    def component(self, name):
        return self.config.control_plane.cluster_configuration[name]

    def flags(self, component):
        return {each["name"]: each["value"] for each in self.component(component)["extraArgs"]}

    def mounts(self, component):
        volumes = self.component(component)["extraVolumes"]
        return {each["hostPath"]: (each["pathType"], each["readOnly"]) for each in volumes}

    def container(self, pod):
        return self.config.control_plane.patches[pod]["spec"]["containers"][0]

    def patches(self, kind, name):
        patches = self.config.addons.patches
        return [p for p in patches if (p["kind"], p["metadata"]["name"]) == (kind, name)]

    @property
    def authentication(self):
        return json.loads(self.files[paths.AUTHENTICATION_CONFIG].content)


def control_plane(more=(), **cluster):
    return Machine(loaded(cluster=cluster, more=more), "cp")


def worker(nodes=(), **cluster):
    return Machine(loaded(cluster=cluster, nodes=nodes), "nodes")


def refused(nodes=(), **cluster):
    """The errors' paths."""
    return [each.path for each in problems(cluster=cluster, nodes=nodes) if not each.warning]


def warned(nodes=(), **cluster):
    return [each.path for each in problems(cluster=cluster, nodes=nodes) if each.warning]
