"""containerd, its tools and NVIDIA's runtime."""

import json
from collections.abc import Iterator, Sequence

import tomli_w

from pulumi_kops.agent import paths
from pulumi_kops.agent.config import Download, File, Unit
from pulumi_kops.agent.systemd import before_kubelet
from pulumi_kops.node import defaults, rendering
from pulumi_kops.node.contributions import Contributions, ProgramBuild
from pulumi_kops.node.defaults import CRI
from pulumi_kops.node.rendering import nested, present
from pulumi_kops.spec import InstanceGroup, Spec
from pulumi_kops.spec.machine.containerd import Containerd, Packages, Runc, toml_steps, toml_value
from pulumi_kops.spec.machine.layers import containerd_of, nvidia_of

_NERDCTL = "2.1.6"
_NVIDIA_SCRIPT = f"{paths.HOME}/nvidia.sh"
_INSTALL_NVIDIA_TOOLKIT = """set -eu
if command -v nvidia-container-runtime; then exit; fi
source=https://nvidia.github.io/libnvidia-container
key=/usr/share/keyrings/nvidia-container-toolkit.asc
curl --fail --silent --show-error --location --output $key $source/gpgkey
echo "deb [signed-by=$key] $source/stable/deb/$(dpkg --print-architecture) /" \\
  >/etc/apt/sources.list.d/nvidia-container-toolkit.list
export DEBIAN_FRONTEND=noninteractive
apt-get --quiet -oDPkg::Lock::Timeout=600 update
apt-get --quiet --yes -oDPkg::Lock::Timeout=600 install nvidia-container-toolkit
"""

# Our config is of version 2. containerd would let a table of version 3 replace its older
# counterpart whole, so these move to where version 2 has them.
_OLDER_KEYS: dict[tuple[str, ...], tuple[str, ...]] = {
    ("io.containerd.cri.v1.runtime",): (CRI,),
    ("io.containerd.cri.v1.images", "registry"): (CRI, "registry"),
    ("io.containerd.cri.v1.images", "pinned_images", "sandbox"): (CRI, "sandbox_image"),
}


def contributions(spec: Spec, group: InstanceGroup) -> Iterator[Contributions]:
    own, architecture = containerd_of(spec, group), group.spec.architecture
    sandbox = own.sandbox_image and spec.cluster.spec.assets.mirrored(own.sandbox_image)
    cri = present(sandbox_image=sandbox, enable_selinux=own.selinux_enabled)
    nri = present(
        disable=None if own.nri.enabled is None else not own.nri.enabled,
        plugin_registration_timeout=own.nri.plugin_registration_timeout,
        plugin_request_timeout=own.nri.plugin_request_timeout,
    )
    yield Contributions(
        containerd_flags=rendering.flags(own),
        containerd_config={"plugins": present(**{CRI: cri, "io.containerd.nri.v1.nri": nri})},
        containerd_config_override=own.config_override,
        files=tuple(_mirror(registry, urls) for registry, urls in own.registry_mirrors.items()),
        sources={"containerd": _source(own, architecture), "runc": _source(own.runc, architecture)},
        downloads=tuple(_tools(spec, own, architecture)),
    )
    if own.address:
        yield Contributions(
            environment={"CONTAINERD_ADDRESS": own.address},  # for `ctr`
            kubelet_config={"containerRuntimeEndpoint": f"unix://{own.address}"},
        )
    if own.install_cri_ctl:
        endpoint = f"unix://{own.address or '/run/containerd/containerd.sock'}"
        config = File("/etc/crictl.yaml", f"runtime-endpoint: {json.dumps(endpoint)}\n")
        yield Contributions(files=(config,))
    if own.use_ecr_credentials_for_mirrors:
        yield defaults.ecr(spec, sorted(own.registry_mirrors.keys() - {"*"}))
    yield from _nvidia(spec, group)
    for path, value in sorted(own.config_additions.items()):
        yield Contributions(containerd_config=nested(_in_version_2(path), toml_value(value)))


def _in_version_2(path: str) -> tuple[str, ...]:
    steps = tuple(toml_steps(path))
    for newer, older in _OLDER_KEYS.items():
        if steps[: len(newer) + 1] == ("plugins", *newer):
            return ("plugins", *older, *steps[len(newer) + 1 :])
    return steps


def _source(program: Containerd | Runc, architecture: str) -> ProgramBuild:
    packages: Packages = program.packages
    sha256 = getattr(packages, f"hash_{architecture}")
    return ProgramBuild(
        program.version and program.version.removeprefix("v"),
        getattr(packages, f"url_{architecture}"),
        sha256 and sha256.lower(),
    )


def _mirror(registry: str, urls: Sequence[str]) -> File:
    """Mirrors are tried in the order of the file, and the registry itself last."""
    tables = (
        tomli_w.dumps({"host": {url: {"capabilities": ["pull", "resolve"]}}})
        for url in dict.fromkeys(urls)
    )
    folder = "_default" if registry == "*" else registry
    return File(f"{paths.REGISTRY_HOSTS}/{folder}/hosts.toml", "\n".join(tables))


def _tools(spec: Spec, own: Containerd, architecture: str) -> Iterator[Download]:
    if own.install_cri_ctl:
        version = f"1.{spec.kubernetes_version.minor}.0"
        release = f"https://github.com/kubernetes-sigs/cri-tools/releases/download/v{version}"
        url = f"{release}/crictl-v{version}-linux-{architecture}.tar.gz"
        yield Download("crictl", version, url, {"crictl": paths.BIN}, None, f"{url}.sha256")
    if own.install_nerd_ctl:
        release = f"https://github.com/containerd/nerdctl/releases/download/v{_NERDCTL}"
        url = f"{release}/nerdctl-{_NERDCTL}-linux-{architecture}.tar.gz"
        sums = f"{release}/SHA256SUMS"
        yield Download("nerdctl", _NERDCTL, url, {"nerdctl": paths.BIN}, None, sums)


def _nvidia(spec: Spec, group: InstanceGroup) -> Iterator[Contributions]:
    if not (nvidia := nvidia_of(spec, group)):
        return
    runtime = {
        "runtime_type": "io.containerd.runc.v2",
        "options": {"SystemdCgroup": True, "BinaryName": "/usr/bin/nvidia-container-runtime"},
    }
    retry = ("Restart=on-failure", "RestartSec=10")
    unit = before_kubelet("NVIDIA's container toolkit", _NVIDIA_SCRIPT, *retry)
    yield Contributions(
        packages=("curl", nvidia.package),
        files=(File(_NVIDIA_SCRIPT, _INSTALL_NVIDIA_TOOLKIT),),
        units=(Unit("nvidia-container-toolkit.service", unit),),
        containerd_config=nested(("plugins", CRI, "containerd", "runtimes", "nvidia"), runtime),
    )
