"""Puts the status report together."""

from datetime import UTC, date, datetime, timedelta
from urllib.parse import urlsplit

from pulumi_kops import layout
from pulumi_kops.ops.access import certificates
from pulumi_kops.ops.access.account import explained, tags_of
from pulumi_kops.ops.access.connection import Connection
from pulumi_kops.ops.access.finding import find_cluster
from pulumi_kops.ops.access.handle import Settings
from pulumi_kops.ops.balancers import target_health
from pulumi_kops.ops.errors import OperationError
from pulumi_kops.ops.health.survey import Group, Machine, Survey
from pulumi_kops.ops.health.symptoms import symptoms_of
from pulumi_kops.ops.health.wait import HealthWait
from pulumi_kops.ops.status import conditions, drift, images, model, sleep
from pulumi_kops.ops.status.conditions import Finding, finding
from pulumi_kops.ops.status.etcd import EtcdStatus
from pulumi_kops.ops.status.rotation import rotation_status
from pulumi_kops.ops.status.takeover import takeover_status
from pulumi_kops.ops.status.undeclared import UndeclaredAccess
from pulumi_kops.spec.channels import Channel, upgrade_notes
from pulumi_kops.spec.versions import parse_version

_STACK_CERTIFICATE = "the stack's kubeconfig"
_EXPIRY_NOTICE = timedelta(days=30)


def cluster_status(
    stack: str | None = None, cluster: str | None = None, region: str | None = None
) -> model.ClusterStatus:
    """The state of a stack's cluster, as `pulumi-kops status` reports it.

    `stack` is by default the selected one; `cluster` is a name, needed if it has several.
    Given `cluster` and `region`, it needs no stack.
    """
    handle = find_cluster(stack, cluster, region)
    with explained(handle.name):
        return observe(Connection(handle, acts_as="viewer"))


def observe(cluster: Connection, *, wait: bool = False) -> model.ClusterStatus:
    settings = cluster.settings
    waits = wait and not settings.asleep
    survey, asleep = (_last_look_of_a_wait(cluster), {}) if waits else sleep.look(cluster)
    now = datetime.now(UTC).replace(microsecond=0)
    symptoms = [] if asleep else symptoms_of(survey, settings)
    etcd, expiries = EtcdStatus(cluster, survey), _certificates(cluster, survey)
    machines, lost = [*survey.machines(), *_working_strays(survey)], drift.faults(cluster)
    stale = [("MachineStale", f"{m} is out of date") for m in machines if not m.up_to_date]
    cordoned = [("NodeCordoned", f"{m} is cordoned") for m in machines if m.cordoned]
    # While a control plane of kOps' is left, the backups are etcd-manager's.
    is_shared = settings.takeover and any(m.is_kops for m in survey.machines("ControlPlane"))
    of_etcd = {} if is_shared else etcd.findings()
    findings = {
        **(asleep or {**conditions.of_health(survey, symptoms), **of_etcd}),
        "ResourcesIntact": finding(lost, "the queue, token keys and etcd volumes are in order"),
        "CertificatesValid": _certificates_valid(expiries, now),
    }
    healthy = all(each.status == "True" for each in findings.values())
    undeclared = UndeclaredAccess(cluster)
    findings |= undeclared.findings()
    healthy = healthy and not undeclared.faults  # a check that was not permitted fails nothing
    findings["UpToDate"] = finding(stale, "every machine matches its group")
    findings["Schedulable"] = finding(cordoned, "no node is cordoned")
    # Shown, but left out of the conditions: whoever declares them answers for them.
    machines += [machine for group in survey.others.values() for machine in group.machines]
    targets = _healthy_targets(cluster, survey)
    host = urlsplit(cluster.handle.endpoint).hostname
    in_use = images.images_of(cluster, survey, now.date())
    return model.ClusterStatus(
        name=cluster.name,
        healthy=healthy,
        asleep=bool(asleep),
        kubernetes_version=settings.kubernetes_version,
        endpoint=cluster.handle.endpoint,
        conditions=conditions.dated(cluster, findings, now),
        problems=[
            *sleep.problems(cluster, survey),
            *etcd.problems(),
            *(symptom.message for symptom in symptoms),
            *(message for _, message in (*lost, *undeclared.faults, *cordoned)),
        ],
        groups=[_group(group) for group in (*survey.groups.values(), *survey.others.values())],
        images=in_use,
        machines=[_machine(machine, survey, targets) for machine in machines],
        etcd_clusters=etcd.clusters,
        api_ingress=[] if targets is None else [model.ApiIngress(hostname=host)],
        certificates=expiries,
        rotation=rotation_status(cluster),
        takeover=takeover_status(settings.takeover, survey) if settings.takeover else None,
        upgrade_advice=[*_advice(settings, now.date()), *images.advice(in_use), *etcd.advice()],
    )


def _last_look_of_a_wait(cluster: Connection) -> Survey:
    """The one that passed, since another might catch the next pod of a rollout as it starts."""
    health = HealthWait(cluster)
    try:
        return health.wait(f"{cluster.name} to be healthy", lambda _, found: found).survey
    except OperationError as error:
        cluster.say(str(error))
        return health.look().survey


def _working_strays(survey: Survey) -> list[Machine]:
    """Not the machines that wait in a warm pool."""
    return [each for each in survey.strays if each.node or each.standing != "outside"]


def _advice(settings: Settings, today: date) -> list[str]:
    """Uses the stored recommendation, since the spec's channel may be a file that is not here."""
    kept = [
        {"recommendedVersion": version} for version in [settings.recommended_version] if version
    ]
    version = parse_version(settings.kubernetes_version)
    return list(upgrade_notes(Channel(kubernetes_versions=kept), version, today))


def _group(group: Group) -> model.GroupStatus:
    prefix, tags = layout.NODE_LABEL_TAG_PREFIX, tags_of(group.described or {})
    is_bastion = group.policy.role == "Bastion"
    return model.GroupStatus(
        name=group.name,
        role=group.policy.role,
        size=group.size,
        ready=sum(m.in_service if is_bastion else m.ready for m in group.machines),
        up_to_date=sum(machine.up_to_date for machine in group.machines),
        labels={key.removeprefix(prefix): v for key, v in tags.items() if key.startswith(prefix)},
        declared_by=group.declared_by,
    )


def _machine(machine: Machine, survey: Survey, targets: set[str] | None) -> model.MachineStatus:
    instance, node_status = machine.instance, machine.node["status"] if machine.node else {}
    balanced = targets is not None and machine.role in layout.SERVER_ROLES
    return model.MachineStatus(
        id=machine.id,
        group=machine.group,
        role=machine.role,
        state=instance["State"]["Name"],
        zone=instance["Placement"]["AvailabilityZone"],
        private_ip=instance.get("PrivateIpAddress") or None,
        public_ip=instance.get("PublicIpAddress") or None,
        private_dns=instance.get("PrivateDnsName") or None,
        public_dns=instance.get("PublicDnsName") or None,
        ready=None if survey.api_error or machine.role == "Bastion" else machine.ready,
        kubelet_version=node_status.get("nodeInfo", {}).get("kubeletVersion"),
        up_to_date=machine.up_to_date,
        in_load_balancer=machine.id in (targets or ()) if balanced else None,
    )


def _healthy_targets(cluster: Connection, survey: Survey) -> set[str] | None:
    """The machines that the API's load balancer finds healthy; None if there is none."""
    if not cluster.settings.load_balanced:
        return None
    servers = [
        g for g in survey.groups.values() if g.described and g.policy.role in layout.SERVER_ROLES
    ]
    return {
        machine
        for arn in {arn for group in servers for arn in group.described.get("TargetGroupARNs", [])}
        for machine, state in target_health(cluster.aws, arn).items()
        if state == "healthy"
    }


def _certificates(cluster: Connection, survey: Survey) -> list[model.CertificateStatus]:
    keys = cluster.public_keys
    found = {path: certificates.expiry(keys[path]) for path in keys if path.endswith(".crt")}
    for machine in survey.machines("ControlPlane"):
        for name, expires in machine.report.says.certificates.items() if machine.report else ():
            found[f"{name} on {machine.id}"] = datetime.fromtimestamp(expires, UTC)
    if cluster.handle.stack_credentials_expire:
        found[_STACK_CERTIFICATE] = cluster.handle.stack_credentials_expire
    ordered = sorted(found.items(), key=lambda pair: pair[1])
    return [model.CertificateStatus(name=name, expires=expires) for name, expires in ordered]


def _certificates_valid(expiries: list[model.CertificateStatus], now: datetime) -> Finding:
    faults = [
        (
            "CertificateExpiring",
            f"{each.name} is valid only until {each.expires:%Y-%m-%d}"
            + ("; `pulumi up` renews it" if each.name == _STACK_CERTIFICATE else ""),
        )
        for each in expiries
        if each.expires - now < _EXPIRY_NOTICE
    ]
    return finding(faults, f"none expires within {_EXPIRY_NOTICE.days} days")
