"""What a stack remembers of kOps. It holds no secret, and its fields are only added to."""

from collections.abc import Sequence

from pulumi_kops.ops.access.handle import Stored
from pulumi_kops.ops.guard.model import Facts


class EtcdTrust(Stored):
    peers_ca: str
    bridge: str


class KopsTemplate(Stored):
    id: str
    version: str


class DnsRecord(Stored):
    name: str
    type: str


class Leftovers(Stored):
    """What kOps has made and no cluster of ours has."""

    target_groups: Sequence[str] = ()
    """The ARNs of kops-controller's."""
    key_pairs: Sequence[str] = ()
    rules: Sequence[str] = ()
    """The ids of those between the cluster's security groups. Some of them are ours too."""
    records: Sequence[DnsRecord] = ()


class Legacy(Stored):
    stage: str
    """The one at which the stack has begun; in the bucket, the one that it declared last."""
    moved_addons: Sequence[str] = ()
    store: str
    """The URL of the cluster's folder in the state store."""
    seats: list[str]
    """The control plane's groups, in the order in which they move."""
    templates: dict[str, KopsTemplate]
    etcd: dict[str, EtcdTrust]
    addons: list[str]
    """Those that kOps has installed, by our names."""
    roles: list[str]
    hosted_zone_id: str | None = None
    api_addresses: Sequence[str] = ()
    """Without a hosted zone, where kOps' workers find the API."""
    handler_tag: str | None = None
    """kOps' termination handler drains only the machines that have it."""
    leftovers: Leftovers = Leftovers()
    settled: dict[str, str]

    def has_record_of(self, name: str) -> bool:
        """Whether dns-controller keeps the addresses of that name."""
        return DnsRecord(name=name, type="A") in self.leftovers.records


def settled(facts: Facts) -> dict[str, str]:
    """What must stay as kOps has it, since kOps' machines could not serve beside another value."""
    servers = facts.servers
    members = sorted(
        f"{etcd}/{name} ({each.group}, {each.size} GiB, {each.encryption})"
        for etcd, its in facts.etcd.items()
        for name, each in its.items()
    )
    return {
        "spec.kubernetesVersion": facts.kubernetes_version,
        "spec.networking": facts.pod_network,
        **{key: value for key, value in facts.fixed.items() if key.startswith("spec.")},
        "the instance groups": ", ".join(sorted(facts.roles)),
        "the etcd members": ", ".join(members),
        "etcd's version": ", ".join(sorted({str(each.etcd_version) for each in servers})),
        "the issuer of tokens": ", ".join(sorted({each.issuers[0] for each in servers})),
        "the encryption of Secrets": ", ".join(sorted({str(each.encryption) for each in servers})),
        "`rotation`": facts.rotation or "unset",
        "`asleep`": str(facts.asleep).lower(),
    }
