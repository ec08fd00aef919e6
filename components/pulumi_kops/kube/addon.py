"""The component that installs one add-on."""

from typing import TypedDict

import pulumi
import pulumi_kubernetes as k8s

from pulumi_kops.addons import Addon, HelmRelease
from pulumi_kops.component import Component, child_of
from pulumi_kops.concealing import concealed
from pulumi_kops.kube.objects import declare_object, declare_objects
from pulumi_kops.kube_objects import SYSTEM, kube_object
from pulumi_kops.sdk.files import load_file_by_file

_TIMEOUT_SECONDS = 900  # long enough for the first workers to boot and pull their images

load_file_by_file(k8s.helm.v3)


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
            last = _declare_release(title, release, child_of(self, depends_on=last), addon.wait)
        self.register_outputs({})


def _declare_release(
    name: str, release: HelmRelease, opts: pulumi.ResourceOptions, wait: bool
) -> list[pulumi.CustomResource]:
    chart = release.chart
    values = {
        key: pulumi.Output.secret(value) if key in release.secret_values else concealed(value, key)
        for key, value in release.values.items()
    }
    installed = k8s.helm.v3.Release(
        name,
        name=release.name,
        namespace=release.namespace,
        create_namespace=release.namespace != SYSTEM,
        chart=concealed(chart.name),
        version=chart.version,
        repository_opts=k8s.helm.v3.RepositoryOptsArgs(repo=concealed(chart.repository))
        if chart.repository
        else None,
        values=values,
        # Pods that still lack their patch may never be ready. The patch is awaited instead.
        skip_await=not wait or bool(release.pod_patches),
        timeout=_TIMEOUT_SECONDS,
        max_history=10,
        opts=opts,
    )
    declared: list[pulumi.CustomResource] = [installed]
    for deployment, pod in release.pod_patches.items():
        # Unknown until the release exists, so that no preview tries to patch what is not there.
        namespace = installed.id.apply(lambda _: release.namespace)
        patch = kube_object("Deployment", deployment, namespace, spec={"template": {"spec": pod}})
        patch["metadata"]["annotations"] = {"meta.helm.sh/release-name": release.name}
        title = f"{name}-{deployment}"
        declared.append(declare_object(title, patch, opts, wait=wait, patch=True))
    return declared
