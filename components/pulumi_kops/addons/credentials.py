"""Certificates and AWS roles for the user's own pods."""

from dataclasses import replace

from pulumi_kops.addons.model import Addon, Json
from pulumi_kops.addons.target import AUDIENCE, Target, charted, variables

_CRITICAL = "system-cluster-critical"


def cert_manager(target: Target) -> Addon | None:
    own, access = target.settings.cert_manager, target.access("cert-manager")
    if not (own.enabled and own.managed):
        return None

    def part(name: str, image: str | None = None) -> Json:
        repository = f"quay.io/jetstack/cert-manager-{name}"
        return {"image": target.image(repository, image), "tolerations": target.tolerations}

    gates = ",".join(f"{name}={str(on).lower()}" for name, on in own.feature_gates.items())
    issuer = {"defaultIssuerName": own.default_issuer, "defaultIssuerKind": "ClusterIssuer"}
    values = {
        **part("controller", own.image),
        "webhook": part("webhook"),
        "cainjector": part("cainjector"),
        "acmesolver": {"image": part("acmesolver")["image"]},
        # This job ends when the webhook answers. Helm waits for it even when it waits for no pod.
        "startupapicheck": {
            **part("startupapicheck"),
            "enabled": is_awaited(target),
            "timeout": "5m",
        },
        "global": {"priorityClassName": _CRITICAL},
        "crds": {"enabled": True},
        "featureGates": gates or None,
        "ingressShim": issuer if own.default_issuer else None,
        "podDnsPolicy": "None" if own.nameservers else None,
        "podDnsConfig": {"nameservers": list(own.nameservers)} if own.nameservers else None,
        "extraEnv": variables(access.environment),
        "volumes": access.volumes,
        "volumeMounts": access.mounts,
    }
    return charted("cert-manager", values)


def is_awaited(target: Target) -> bool:
    """Its users need it, even if that means waiting for the user's own network."""
    settings = target.settings
    users = (settings.aws_load_balancer_controller, settings.pod_identity_webhook)
    return not settings.networking.needs_own_objects or any(user.enabled for user in users)


def pod_identity_webhook(target: Target) -> Addon | None:
    own = target.settings.pod_identity_webhook
    if not own.enabled:
        return None
    image = target.mirrored("public.ecr.aws/eks/amazon-eks-pod-identity-webhook")
    registry, _, repository = image.partition("/")
    accounts = {
        f"{each.namespace}/{each.name}": {
            "RoleARN": target.provisioned.role_arns.get((each.namespace, each.name)),
            "Audience": AUDIENCE,
            "UseRegionalSTS": True,
            "TokenExpiration": 86400,
        }
        for each in target.settings.iam.service_account_external_permissions
    }
    values = {
        "fullnameOverride": "pod-identity-webhook",
        "image": {"registry": registry, "repository": repository},
        "config": {
            "defaultAwsRegion": target.spec.region,
            "tokenAudience": AUDIENCE,
            "podIdentityWebhookMap": {"enabled": True, "data": accounts},
        },
        "replicaCount": own.replicas,
        "tolerations": target.tolerations,
        "priorityClassName": _CRITICAL,
    }
    return replace(charted("pod-identity-webhook", values), after=["cert-manager"])
