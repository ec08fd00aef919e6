"""What the guard remembers from one update to the next, and how it objects.

Facts lie in the state as plain text, so they hold digests of whatever may be secret. A fact that
an older state lacks is not judged.
"""

from typing import NamedTuple

from pydantic import Field

from pulumi_kops import layout
from pulumi_kops.ops.access.handle import Stored

REGION, VPC = "the region", "the VPC"
KUBELET_SKEW = 3  # minor versions that a kubelet may be behind
NEW_CLUSTER = "Fix: restore the value; to change it, build a second cluster and move over."


class MemberFacts(Stored):
    group: str
    zone: str
    size: int
    encryption: str


class ServerFacts(Stored):
    """What a machine with an API server runs, whether the spec or a plugin said so."""

    fixed: dict[str, str]
    disruptive: dict[str, str]
    issuers: list[str]
    """The first signs."""
    audiences: list[str]
    encryption: dict[str, list[str]]
    """By resource, in the file's order: the providers, of which the first writes."""
    minor: int
    image_minor: int | None = None
    """That of the API server's own image, if its tag tells."""
    etcd_version: str | None = None
    etcd_overrides: str = ""


class ObjectFacts(Stored):
    precious: dict[str, str] = Field(default_factory=dict)
    """The objects that take data with them, each with a digest of what cannot be updated."""
    channel_addons: list[str] = Field(default_factory=list)
    unsuited_addons: dict[str, list[str]] = Field(default_factory=dict)
    """A channel's add-ons that are left out, with the version ranges that they ask for."""


class Facts(Stored):
    name: str
    kubernetes_version: str
    pod_network: str
    fixed: dict[str, str]
    """Values that can never change, by what the user calls them."""
    disruptive: dict[str, str] = Field(default_factory=dict)
    """Values on which all machines must agree, by `part.setting`."""
    subnets: dict[str, str] = Field(default_factory=dict)
    """Those that the cluster makes."""
    public_subnets: dict[str, bool] = Field(default_factory=dict)
    existing_subnets: dict[str, str] = Field(default_factory=dict)
    ipv6_ranges: dict[str, str] = Field(default_factory=dict)
    """By subnet, for those that have one."""
    nat_subnets: dict[str, str] = Field(default_factory=dict)
    """By zone: where the NAT gateway that the cluster makes sits."""
    roles: dict[str, str] = Field(default_factory=dict)
    """By instance group."""
    asleep: bool = False
    security_groups: dict[str, str] = Field(default_factory=dict)
    """By instance group: the one by which other machines let its traffic in."""
    node_ports: str | None = None
    unbalanced_api: str | None = None
    """The API's DNS name, if there is no load balancer and so the control plane keeps it."""
    etcd: dict[str, dict[str, MemberFacts]]
    servers: list[ServerFacts] = Field(default_factory=list)
    """Each kind once."""
    trusted_issuer: str | None = None
    """The one that the roles of service accounts trust, if there are any."""
    objects: ObjectFacts | None = None
    rotation: str = ""
    """The stages of the keys that have been rotated."""
    takeover: dict[str, str] = Field(default_factory=dict)
    """The `stage` and the moved `addons` of a cluster that has come from kOps."""
    karpenter: bool = False
    node_pools: dict[str, bool] = Field(default_factory=dict)
    """Karpenter's groups, and whether each has a fixed size."""

    @property
    def server_groups(self) -> list[str]:
        return [name for name, role in self.roles.items() if role in layout.SERVER_ROLES]


class Risk(NamedTuple):
    """A change that is refused until the user confirms it, by its `key`."""

    key: str
    harm: str
    way: str
    """Leads up to "add it to `confirmed`"."""


Objection = str | Risk
