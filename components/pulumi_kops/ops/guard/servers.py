"""Whether the control plane that an update asks for can serve beside the one that runs.

Both are read from node configs, so a plugin's flag counts like a field, and a stage counts as done
only once the machines have it.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from semver import Version

from pulumi_kops import layout
from pulumi_kops.agent import paths
from pulumi_kops.agent.config import Document, NodeConfig
from pulumi_kops.ops.guard.encryption import of_encryption, providers_of
from pulumi_kops.ops.guard.living import Living
from pulumi_kops.ops.guard.model import NEW_CLUSTER, Facts, Objection, Risk, ServerFacts
from pulumi_kops.ops.guard.values import of_disruptive, of_fixed

_API_SERVER, _MANAGER, _SCHEDULER = "kube-apiserver", "kube-controller-manager", "kube-scheduler"
_SECTIONS = {_API_SERVER: "apiServer", _MANAGER: "controllerManager", _SCHEDULER: "scheduler"}
_ISSUER = "service-account-issuer"
# Earlier ones keep two lists of members, which may disagree; 3.6 trusts the other one.
_LAST_STOP_BEFORE_3_6 = Version(3, 5, 26)


def server_facts(config: NodeConfig) -> ServerFacts:
    assert config.control_plane
    plane = config.control_plane
    flags = {
        name: _flags(plane.cluster_configuration[_SECTIONS[name]]) for name in plane.components
    }
    given = {name: {k: v[-1] for k, v in own.items()} for name, own in flags.items()}
    containers = plane.patches.get(_API_SERVER, {}).get("spec", {}).get("containers", ())
    arguments = (each.partition("=") for one in containers for each in one.get("args", ()))
    issuers = flags[_API_SERVER][_ISSUER] + [v for k, _, v in arguments if k == f"--{_ISSUER}"]
    audiences = ",".join(flags[_API_SERVER].get("api-audiences") or issuers).split(",")
    server = given[_API_SERVER]
    tag = re.search(r":v?1\.(\d+)\.\d+[^/]*$", "".join(one.get("image", "") for one in containers))
    return ServerFacts(
        fixed=dict(_fixed(given, plane.cluster_configuration["networking"])),
        disruptive=dict(_disruptive(given, ipv6=config.cluster.ipv6)),
        issuers=issuers,
        audiences=sorted(set(audiences)),
        encryption=providers_of(server.get("encryption-provider-config"), config.files),
        minor=Version.parse(config.kubernetes_version).minor,
        image_minor=int(tag[1]) if tag else None,
        etcd_version=next((each.version for each in config.downloads if each.name == "etcd"), None),
        etcd_overrides=server.get("etcd-servers-overrides", ""),
    )


def _flags(section: Document) -> dict[str, list[str]]:
    found = defaultdict(list)
    for each in section["extraArgs"]:
        found[each["name"]].append(each["value"])
    return dict(found)


def _fixed(given: Mapping[str, Mapping[str, str]], ranges: Document) -> Iterator[tuple[str, str]]:
    services, token_key = ranges["serviceSubnet"], f"{paths.PKI}/sa.key"
    defaults = {
        _API_SERVER: {
            "etcd-prefix": "/registry",
            "service-account-signing-key-file": token_key,
            "service-cluster-ip-range": services,
        },
        _MANAGER: {
            "cluster-cidr": ranges.get("podSubnet"),
            "cluster-signing-cert-file": paths.CA,
            "cluster-signing-key-file": f"{paths.PKI}/ca.key",
            "service-account-private-key-file": token_key,
            "service-cluster-ip-range": services,
        },
    }
    for component in given.keys() & defaults.keys():
        for flag, default in defaults[component].items():
            value = given[component].get(flag, default)
            is_default = value == default or (default, value) == (paths.CA, paths.SIGNING_CA)
            yield f"{component}'s --{flag}", "its default" if is_default else str(value)


def _disruptive(given: Mapping[str, Mapping[str, str]], ipv6: bool) -> Iterator[tuple[str, str]]:
    for component in given.keys() - {_API_SERVER}:
        namespace = given[component].get("leader-elect-resource-namespace", "kube-system")
        name = given[component].get("leader-elect-resource-name", component)
        yield f"lease.{component}", f"{namespace}/{name}"
    manager = given.get(_MANAGER)
    if manager is not None and not ipv6 and manager.get("allocate-node-cidrs") != "false":
        size = manager.get("node-cidr-mask-size-ipv4") or manager.get("node-cidr-mask-size", "24")
        yield "kubeControllerManager.nodeCIDRMaskSize", size


def of_servers(old: Facts, new: Facts, living: Living) -> Iterator[Objection]:
    if old.servers == new.servers:
        return
    running = [server_facts(config) for config in living.server_configs]
    if not running or len(running) < len(living.servers):
        running += old.servers
    if not running:
        return
    # A lone control plane has gone before its successor starts.
    together = max(len(new.server_groups), len(living.servers)) > 1
    for wanted in new.servers:
        for was in running:
            yield from of_fixed(was.fixed, wanted.fixed)
            yield from of_disruptive(was.disruptive, wanted.disruptive)
            yield from _of_issuers(was.issuers, wanted.issuers, new.name)
            yield from _of_trust(old, new, was.issuers[0], wanted.issuers[0])
            yield from _of_audiences(was.audiences, wanted.audiences)
        yield from _of_image(running, wanted)
        # The spec's own list of etcd clusters is judged by itself.
        overrides = {each.etcd_overrides for each in running}
        if old.etcd.keys() == new.etcd.keys() and wanted.etcd_overrides not in overrides:
            yield (
                "kube-apiserver's --etcd-servers-overrides cannot change: stored objects would "
                f"vanish. {NEW_CLUSTER}"
            )
        providers = [each.encryption for each in running]
        yield from of_encryption(providers, wanted.encryption, living, together=together)
        versions = [Version.parse(each.etcd_version) for each in running if each.etcd_version]
        if versions and wanted.etcd_version:
            yield from _of_etcd_version(min(versions), Version.parse(wanted.etcd_version))


def _of_issuers(was: Sequence[str], wanted: Sequence[str], name: str) -> Iterator[str]:
    """The agent keeps the first issuer accepted, and signs as a new one once all accept it."""
    if was[0] not in (*wanted, layout.default_issuer(name)):
        yield (
            f"the issuer of tokens: pods hold tokens of {was[0]}, which would be rejected. Fix: "
            "list it in spec.kubeAPIServer.additionalServiceAccountIssuers for a day, until those "
            "have been renewed."
        )


def _of_trust(old: Facts, new: Facts, was: str, wanted: str) -> Iterator[str]:
    # The first release's facts do not tell whether the roles are new.
    unknown = not old.servers and was != layout.default_issuer(new.name)
    trusted = old.trusted_issuer or (was if unknown and new.trusted_issuer else wanted)
    if trusted != wanted:
        yield (
            "spec.serviceAccountIssuerDiscovery.discoveryStore: the roles of service accounts "
            f"trust {trusted}, and their pods would lose them during the roll. Fix: first run "
            "`pulumi up` without iam.useServiceAccountExternalPermissions and "
            "iam.serviceAccountExternalPermissions."
        )


def _of_audiences(was: Sequence[str], wanted: Sequence[str]) -> Iterator[str]:
    if set(was).isdisjoint(wanted):
        yield (
            f"spec.kubeAPIServer.apiAudiences: pods hold tokens for {', '.join(was)}, which would "
            "be rejected. Fix: list the old and the new audiences, and drop the old a day later."
        )


def _of_image(running: Sequence[ServerFacts], wanted: ServerFacts) -> Iterator[str]:
    """An image of another minor is an upgrade or a downgrade that kubernetesVersion hides."""
    if any(each.image_minor for each in (*running, wanted)):
        oldest = min(each.image_minor or each.minor for each in running)
        minor = wanted.image_minor or wanted.minor
        kubelets_pass = wanted.minor > max(minor, *(each.minor for each in running))
        if kubelets_pass or not oldest <= minor <= oldest + 1:
            yield (
                f"spec.kubeAPIServer.image: the API server cannot go from 1.{oldest} to 1.{minor} "
                f"with kubelets of 1.{wanted.minor}. Fix: move the image and kubernetesVersion "
                "together, one minor version an update."
            )


def _of_etcd_version(oldest: Version, wanted: Version) -> Iterator[Objection]:
    """While a member of the old minor is left, the data keeps its format and can go back."""
    change = f"spec.etcdClusters: etcd {oldest} to {wanted}"
    if wanted.minor < oldest.minor:
        yield Risk(
            f"etcd.version={wanted}",
            f"{change} goes back a minor version, which cannot open the newer one's data",
            f"set each cluster's version to {oldest}; or, if you have prepared the data with "
            "`etcdctl downgrade`,",
        )
    elif wanted.minor > oldest.minor + 1:
        yield f"{change} skips a minor version. Fix: go to 3.{oldest.minor + 1} first."
    elif wanted.minor > oldest.minor and oldest < _LAST_STOP_BEFORE_3_6:
        yield (
            f"{change} can leave members unable to start. Fix: set each cluster's version to "
            f"{_LAST_STOP_BEFORE_3_6} or a later 3.5, and let the control plane roll first."
        )
