"""Each reason why a cluster cannot leave kOps yet, with what to do in kOps first."""

import json
import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from pulumi_kops import layout
from pulumi_kops.agent.protocol import split_url
from pulumi_kops.ops.access.account import ignoring, tags_of
from pulumi_kops.ops.guard.model import Facts
from pulumi_kops.spec.labels import role_named
from pulumi_kops.spec.versions import RELEASES
from pulumi_kops.takeover.addons import DNS_CONTROLLER, KOPS_NAMES
from pulumi_kops.takeover.found import KopsCluster

_APPLY = "run `kops update cluster --yes` and `kops rolling-update cluster --yes`"
_OLDEST_BACKUP = timedelta(days=1)
_EVERYONE = "http://acs.amazonaws.com/groups/global/AllUsers"


def obstacles(cluster: KopsCluster) -> Iterator[str]:
    for check in (_of_shape, _of_features, _of_edits, _of_groups, _of_volumes, _of_access):
        yield from check(cluster)
    for etcd in cluster.etcd:
        yield from _of_etcd(cluster, etcd)
        yield from _of_backups(cluster, etcd)


def of_tokens(cluster: KopsCluster, facts: Facts) -> Iterator[str]:
    """`facts` are those of the spec that would be written."""
    theirs, ours = cluster.applied["spec"]["kubeAPIServer"], facts.servers[0]
    issuer, audiences = theirs.get("serviceAccountIssuer"), sorted(theirs.get("apiAudiences", ()))
    if (issuer, audiences) != (ours.issuers[0], ours.audiences):
        yield (
            f"kOps' tokens are of the issuer {issuer} and for {', '.join(audiences)}; the new API "
            f"servers would take {ours.issuers[0]} and {', '.join(ours.audiences)}. Fix: write "
            "kOps' values into kubeAPIServer.serviceAccountIssuer and apiAudiences."
        )


def _of_shape(cluster: KopsCluster) -> Iterator[str]:
    spec = cluster.applied["spec"]
    roles = {name: role_named(each["spec"]["role"]) for name, each in cluster.groups.items()}
    minor = re.match(r"v?1\.(\d+)\.", str(spec["kubernetesVersion"]))
    if minor and int(minor[1]) < min(RELEASES):
        yield (
            f"Kubernetes {spec['kubernetesVersion']} is too old. Fix: upgrade to "
            f"1.{min(RELEASES)} with kOps."
        )
    if (seats := list(roles.values()).count("ControlPlane")) < 3:
        yield (
            f"the control plane has {seats} of the three machines that it needs to serve while "
            "one is replaced. Fix: add control planes with kOps."
        )
    if cluster.name.endswith(".k8s.local") and _dns_type(cluster) != "None":
        yield "the machines find the API by gossip. Fix: set topology.dns.type to None in kOps."
    if servers := [name for name, role in roles.items() if role == "APIServer"]:
        yield f"{', '.join(servers)}: the role APIServer cannot move. Fix: delete the group."
    if ":" in spec.get("nonMasqueradeCIDR", ""):
        yield "an IPv6 cluster cannot move. Fix: build a second cluster, and move the workloads."


def _of_features(cluster: KopsCluster) -> Iterator[str]:
    spec, groups = cluster.applied["spec"], [each["spec"] for each in cluster.groups.values()]
    unmovable = {
        "Karpenter": spec.get("karpenter", {}).get("enabled"),
        "a warm pool": any("warmPool" in each for each in (spec, *groups)),
        "authentication.aws": "aws" in spec.get("authentication", {}),
        "an etcd cluster for Cilium": "cilium" in cluster.etcd,
    }
    for feature in (name for name, used in unmovable.items() if used):
        yield f"{feature} cannot move. Fix: turn it off in kOps, and on again after the move."
    if cluster.secret_store.secret("dockerconfig"):
        yield (
            "the new machines would lack the registry logins in kOps' secret dockerconfig. Fix: "
            "give them to the pods as imagePullSecrets, and run `kops delete secret dockerconfig`."
        )


def _of_edits(cluster: KopsCluster) -> Iterator[str]:
    edited, applied = (d["metadata"].get("generation") for d in (cluster.config, cluster.applied))
    if edited != applied:
        yield f"the spec has edits that kOps has not applied. Fix: {_APPLY}."
    for name in sorted(cluster.groups.keys() ^ cluster.templates.keys()):
        place = "the state store" if name in cluster.groups else "AWS"
        yield f"the group {name} is only in {place}. Fix: delete it, or {_APPLY}."
    for name in sorted(cluster.groups.keys() & cluster.templates.keys()):
        wanted = cluster.groups[name]["spec"].get("machineType", "").split(",")[0]
        if wanted and cluster.templates[name].data.get("InstanceType", wanted) != wanted:
            yield f"the group {name} has edits that kOps has not applied. Fix: {_APPLY}."


def _of_groups(cluster: KopsCluster) -> Iterator[str]:
    for name, template in sorted(cluster.templates.items()):
        members = cluster.scaling_groups[name]["Instances"]
        used = ((m["InstanceId"], m.get("LaunchTemplate", {}).get("Version")) for m in members)
        if layout.REVISION_TAG in template.tags:
            yield (
                f"the group {name} launches machines of pulumi-kops, so a move is under way. Fix: "
                "go on with its stack. If that is lost, run `adopt` without --state."
            )
        elif stale := [id_ for id_, version in used if version != str(template.version)]:
            yield (
                f"{', '.join(stale)} ({name}): not launched from the group's current template. "
                "Fix: run `kops rolling-update cluster --yes`."
            )
        if name not in cluster.images:
            yield (
                f"the image of {name} is gone, so kOps' machines could not come back. Fix: give "
                f"the group another image, and {_APPLY}."
            )


def _of_volumes(cluster: KopsCluster) -> Iterator[str]:
    for etcd, spec in cluster.etcd.items():
        for member in spec["etcdMembers"]:
            seat, group = (etcd, member["name"]), member["instanceGroup"]
            found = [each for each, _ in cluster.volumes if (each.etcd, each.member) == seat]
            title = f"member {member['name']} of etcd {etcd}"
            if len(found) != 1:
                yield (
                    f"{title} has {len(found)} volumes. Fix: see that exactly one has the tag "
                    f"{layout.ETCD_TAG_PREFIX}{etcd} with this member's name."
                )
                continue
            holder = cluster.machines.get(found[0].machine or "", {})
            if tags_of(holder).get(layout.GROUP_TAG) != group:
                yield (
                    f"{title}: {found[0].id} is not attached to the machine of {group}. Fix: see "
                    "that `kops validate cluster` passes. Of groups that share a zone, replace "
                    "the machines until each holds its own volumes."
                )


def _of_etcd(cluster: KopsCluster, etcd: str) -> Iterator[str]:
    client, peer = layout.ETCD_PORTS[etcd]
    expected = (
        f"--client-urls=https://__name__:{client}",
        f"--peer-urls=https://__name__:{peer}",
        f"--dns-suffix=.internal.{cluster.name}",
    )
    manifest = cluster.etcd_manifest(etcd)
    if etcd != "cilium" and (lacking := [flag for flag in expected if flag not in manifest]):
        yield (
            f"etcd {etcd} runs without {lacking[0]}, as the feature flags APIServerNodes and "
            f"EtcdEventsHTTP make it. Fix: unset them, and {_APPLY}."
        )


def _of_backups(cluster: KopsCluster, etcd: str) -> Iterator[str]:
    store, spec = cluster.backups(etcd), cluster.etcd[etcd]
    files = dict(store.listing(""))
    if "control/etcd-cluster-created" not in files:
        yield (
            f"{store.url}/control/etcd-cluster-created is missing, so the next etcd-manager to "
            "lead would start an empty etcd. Fix: bring back its previous version in S3."
        )
    for command in (name for name in files if name.endswith("/_command.json")):
        yield (
            f"a restore of etcd {etcd} is pending, and would begin during the move. Fix: let it "
            f"finish, or delete {store.url}/{command}."
        )
    metas = {name: time for name, time in files.items() if name.endswith("/_etcd_backup.meta")}
    newest = max(metas, key=metas.__getitem__, default=None)
    if not newest or datetime.now(UTC) - metas[newest] > _OLDEST_BACKUP:
        yield (
            f"etcd {etcd} has no backup from the last 24 hours in {store.url}. Fix: find the "
            "cause in the log of etcd-manager."
        )
        return
    running = store.document(newest).get("etcdVersion")
    wanted = store.document("control/etcd-cluster-spec")
    count, version = len(spec["etcdMembers"]), str(spec["version"]).removeprefix("v")
    if (running, wanted.get("etcdVersion"), wanted.get("memberCount")) != (version, version, count):
        yield (
            f"etcd-manager has a change to make: its last backup of etcd {etcd} is of version "
            f"{running}, and it is told {json.dumps(wanted)}. Fix: {_APPLY}, and wait for the "
            "next backup."
        )


def _of_access(cluster: KopsCluster) -> Iterator[str]:
    balancer = cluster.applied["spec"].get("api", {}).get("loadBalancer")
    if not balancer or balancer.get("class") != "Network":
        yield (
            "the API has no network load balancer. Fix: set api.loadBalancer.class to Network, "
            f"and {_APPLY}."
        )
    elif len(cluster.api_balancers) != 1 or not cluster.api_balancers[0].get("SecurityGroups"):
        yield (
            "the API needs exactly one load balancer, with a security group. Fix: "
            f"{_APPLY}, and then `kops update cluster --yes --prune`."
        )
    elif _dns_type(cluster) != "None" and not (
        balancer.get("useForInternalApi") or KOPS_NAMES[DNS_CONTROLLER] in cluster.addons
    ):
        yield (
            "without dns-controller, kOps' workers would not find the new control plane. Fix: set "
            f"api.loadBalancer.useForInternalApi, and {_APPLY}."
        )
    yield from _of_discovery(cluster)


def _of_discovery(cluster: KopsCluster) -> Iterator[str]:
    """kOps may publish the keys of tokens by their objects' ACL, which a new version lacks."""
    discovery = cluster.applied["spec"].get("serviceAccountIssuerDiscovery", {})
    if not (url := discovery.get("discoveryStore", "")).startswith("s3://"):
        return
    bucket, key = split_url(f"{url.rstrip('/')}/openid/v1/jwks")
    with ignoring("NoSuchBucketPolicy"):
        if cluster.aws.s3.get_bucket_policy_status(Bucket=bucket)["PolicyStatus"].get("IsPublic"):
            return
    grants = cluster.aws.s3.get_object_acl(Bucket=bucket, Key=key)["Grants"]
    if any(each["Grantee"].get("URI") == _EVERYONE for each in grants):
        yield (
            f"only their ACLs make the documents in {url} public, so pods would lose their IAM "
            "roles. Fix: give the bucket a policy that lets everyone read that folder."
        )


def _dns_type(cluster: KopsCluster) -> str:
    return str(cluster.applied["spec"].get("topology", {}).get("dns", {}).get("type", "Public"))
