"""The component that installs one add-on."""

from typing import TypedDict

import pulumi

from pulumi_kops.addons import Addon
from pulumi_kops.component import Component, child_of
from pulumi_kops.kube.objects import declare_objects
from pulumi_kops.kube.releases import declare_release


class ClusterAddonArgs(TypedDict):
    addon: Addon


class ClusterAddon(Component):
    """An add-on's objects, and then its Helm releases, each after the one before."""

    def __init__(
        self, name: str, args: ClusterAddonArgs, opts: pulumi.ResourceOptions | None = None
    ) -> None:
        super().__init__("ClusterAddon", name, opts)
        addon = args["addon"]
        last = declare_objects(name, addon.objects, child_of(self), wait=addon.wait)[-1:]
        for release in addon.releases:
            title = f"{name}-release" if release.name == addon.name else f"{name}-{release.name}"
            last = declare_release(title, release, child_of(self, depends_on=last), wait=addon.wait)
        self.register_outputs({})
