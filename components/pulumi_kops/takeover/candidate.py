"""What `pulumi-kops adopt --state` finds, says and writes."""

import uuid
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from pulumi_kops import layout
from pulumi_kops.addons import controllers_of
from pulumi_kops.adoption.ticket import Ticket
from pulumi_kops.aws import firewall_rules
from pulumi_kops.errors import KopsError
from pulumi_kops.ops.access import inventory
from pulumi_kops.ops.access.account import ANY_ACCOUNT, Account, explained, tags_of
from pulumi_kops.ops.access.handle import AccountHandle
from pulumi_kops.ops.guard.facts import facts_of
from pulumi_kops.ops.guard.keys import stored_keys
from pulumi_kops.ops.guard.model import Facts
from pulumi_kops.ops.guard.owner import recorded_owner
from pulumi_kops.plugins.extension import extend
from pulumi_kops.spec import Problem, Spec
from pulumi_kops.spec.addons.manifests import OwnObjects, written_objects
from pulumi_kops.spec.loading import inspect
from pulumi_kops.spec.migrate import migrate
from pulumi_kops.spec.reading.sources import Source
from pulumi_kops.takeover import addons, obstacles, stages
from pulumi_kops.takeover.found import KopsCluster
from pulumi_kops.takeover.keys import KopsKeys
from pulumi_kops.takeover.leftovers import leftovers_of
from pulumi_kops.takeover.legacy import KopsTemplate, Legacy, settled
from pulumi_kops.takeover.pinning import pinned

_ALWAYS_DIFFERS = (
    "the new machines run kubeadm and our agent in place of nodeup and etcd-manager",
    "each role gets our policy, and keeps a copy of kOps' until the last add-on has moved",
    "each launch template gets a version of ours, which its group uses only once it has moved",
    "backups go to the cluster's own bucket once the control plane has moved",
    "Secrets are encrypted with a new key once the move is finished",
)


@contextmanager
def looked_at(name: str, region: str, state: str) -> Iterator["KopsCandidate"]:
    aws = Account(AccountHandle(name=name, region=region, account_id=ANY_ACCOUNT))
    try:
        with explained(name):
            yield KopsCandidate(KopsCluster(aws, name, state), region)
    except (LookupError, TypeError, AttributeError, UnicodeError) as error:
        raise KopsError(
            f"{state}/{name} is not laid out as kOps does it ({type(error).__name__}: {error}). "
            "Fix: run `kops update cluster --yes` with kOps 1.32 or later."
        ) from None


class KopsCandidate:
    def __init__(self, cluster: KopsCluster, region: str) -> None:
        self._cluster, self._region = cluster, region
        self._keys, self._sources = KopsKeys(cluster), pinned(cluster)
        self._migrated = migrate(self._sources)
        self._spec, problems = inspect([Source("the spec", self._migrated.text)])
        if not all(each.warning for each in problems):
            self._spec = None
        self.owner = recorded_owner(cluster.aws, cluster.name)

    @cached_property
    def obstacles(self) -> list[str]:
        cluster, spec = self._cluster, self._spec
        if spec and spec.region != self._region:
            return [f"the cluster is in {spec.region}. Fix: give that as --region."]
        # Another distribution's image is no obstacle: kOps' machines keep it, and ours get Ubuntu.
        problems = (p for p in inspect(self._sources)[1] if p.path != "spec.image")
        errors = [p for p in (*problems, *self._migrated.problems) if not p.warning]
        return [
            *obstacles.obstacles(cluster),
            *self._keys.obstacles(),
            *dict.fromkeys(map(_in_kops, errors)),
            *(obstacles.of_tokens(cluster, self._facts) if spec else ()),
        ]

    def description(self) -> Iterator[str]:
        cluster, applied = self._cluster, self._cluster.applied["spec"]
        groups = Counter(tags_of(m).get(layout.GROUP_TAG) for m in cluster.machines.values())
        machines = (f"{name} ({groups[name]})" for name in sorted(cluster.groups))
        yield f"{cluster.name} in {self._region} of account {cluster.aws.id}"
        yield f"  Kubernetes: {applied['kubernetesVersion']}, etcd {cluster.etcd_version('main')}"
        yield f"  Machines:   {', '.join(machines)}"
        yield f"  Owner:      {self.owner or f'kOps, in {cluster.store.url}'}"
        if self._spec:
            yield from _section("Would be imported", self._imported(self._spec))
            yield f"Add-ons that stay kOps' until you move them: {', '.join(self._addons)}"
        changes = (f"{c.document}: {c.what}. Why: {c.reason}." for c in self._migrated.changes)
        yield from _section("What differs", [*_ALWAYS_DIFFERS, *changes])
        yield from _section(f"{cluster.name} cannot move yet", self.obstacles)

    def refuse_to_overwrite(self, path: Path) -> None:
        if path.exists() and not (path.is_file() and path.read_bytes() == self._text):
            raise KopsError(f"{path} exists already. Fix: name another file with --output.")

    def write_spec(self, path: Path) -> None:
        try:
            path.write_bytes(self._text)
        except OSError as error:
            raise KopsError(f"cannot write {path}: {error.strerror}") from None

    def ticket(self) -> Ticket:
        cluster = self._cluster
        bucket = layout.bucket_name(cluster.name, cluster.aws.id, self._region)
        pairs = cluster.aws.ec2.describe_key_pairs(Filters=[inventory.owned_by(cluster.name)])
        return Ticket(
            id=str(uuid.uuid4()),
            former_owner=self.owner.id if self.owner else "",
            keys=self._keys.files(stored_keys(cluster.aws, bucket)),
            key_pairs=[each["KeyPairId"] for each in pairs["KeyPairs"]],
            kops=self._legacy().model_dump(mode="json"),
        )

    @property
    def _text(self) -> bytes:
        origin = f"# As kOps ran it, from {self._cluster.store.url}\n"
        return (origin + self._migrated.text).encode()

    @cached_property
    def _facts(self) -> Facts:
        assert self._spec
        return facts_of(extend(self._spec, None), OwnObjects())

    @cached_property
    def _addons(self) -> list[str]:
        assert self._spec
        ours = [each.name for each in controllers_of(self._spec) if each.is_installed()]
        ours += [addons.CLOUD_CONTROLLER, addons.CORE_DNS, addons.DNS_CONTROLLER]
        names = {name for name in ours if addons.KOPS_NAMES.get(name) in self._cluster.addons}
        if written_objects(self._spec) or self._spec.cluster.spec.addons:
            names.add(addons.OBJECTS)
        return sorted(names)

    def _imported(self, spec: Spec) -> Iterator[str]:
        cluster, own = self._cluster, [each.name for each in spec.subnets if not each.id]
        network = [] if spec.cluster.spec.network_id else [f"the VPC {spec.network_cidr}"]
        network += [f"the subnets {', '.join(own)} with their gateways and routes"] if own else []
        yield from network
        groups = (g for g in firewall_rules.security_groups(spec) if not g.startswith("sg-"))
        yield f"the security groups {', '.join(groups)} with their rules"
        balancers = [each["LoadBalancerName"] for each in cluster.api_balancers]
        balancers += ["the bastions'"] if spec.groups("Bastion") else []
        yield f"the load balancers {', '.join(balancers)} with their listeners and records"
        yield f"the roles {', '.join(cluster.roles)}"
        yield f"{len(cluster.templates)} Auto Scaling groups with their launch templates"
        yield f"etcd's volumes {', '.join(sorted(each.id for each, _ in cluster.volumes))}"
        yield "the cluster's CAs, and the keys of its tokens and its Secrets"

    def _legacy(self) -> Legacy:
        cluster, spec, applied = self._cluster, self._spec, self._cluster.applied["spec"]
        assert spec
        # The etcd-manager with the lowest name leads, and a new leader reads its orders anew.
        members = sorted(cluster.etcd["main"]["etcdMembers"], key=lambda m: m["name"], reverse=True)
        return Legacy(
            stage=stages.FIRST,
            store=cluster.store.url,
            seats=[each["instanceGroup"] for each in members],
            templates={
                name: KopsTemplate(id=each.id, version=str(each.version))
                for name, each in cluster.templates.items()
            },
            etcd={name: self._keys.trust(name) for name in cluster.etcd},
            addons=self._addons,
            roles=cluster.roles,
            hosted_zone_id=cluster.hosted_zone_id if spec.api_name else None,
            api_addresses=[] if spec.api_name else cluster.api_addresses,
            handler_tag=applied.get("nodeTerminationHandler", {}).get("managedASGTag"),
            leftovers=leftovers_of(cluster, spec),
            settled=settled(self._facts),
        )


def _in_kops(problem: Problem) -> str:
    where = ": ".join(filter(None, (problem.document, problem.path)))
    return str(Problem(where, problem.reason, f"in kOps, {problem.fix}"))


def _section(title: str, lines: Iterable[str]) -> Iterator[str]:
    if listed := [f"  - {line}" for line in lines]:
        yield from (f"{title}:", *listed)
