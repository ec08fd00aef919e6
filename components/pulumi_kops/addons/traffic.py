"""Load balancers and DNS records for Services and Ingresses."""

from dataclasses import replace

from pulumi_kops.addons.model import Addon
from pulumi_kops.addons.target import ONE_AT_A_TIME, Target, charted, resources, variables

_CONTROLLER = "aws-load-balancer-controller"


def load_balancer_controller(target: Target) -> Addon | None:
    spec, own = target.spec, target.settings.aws_load_balancer_controller
    if not own.enabled:
        return None
    access = target.access(_CONTROLLER)
    routable = spec.is_ipv6 or target.settings.networking.uses_vpc_addresses
    values = {
        "image": target.image(f"public.ecr.aws/eks/{_CONTROLLER}", tag=own.version),
        "clusterName": spec.name,
        "cluster": {"dnsDomain": target.settings.cluster_dns_domain},
        "region": spec.region,
        "vpcId": target.provisioned.vpc_id,
        "defaultTags": target.listable_tags,
        "defaultTargetType": "ip" if routable else "instance",
        "enableShield": own.enable_shield,
        "enableWaf": own.enable_waf,
        "enableWafv2": own.enable_wafv2,
        "enableCertManager": True,
        # It would claim every new Service from the cloud controller, and block them while down.
        "enableServiceMutatorWebhook": False,
        "metricsBindAddr": ":9442",
        "env": access.environment,
        "extraVolumes": access.volumes,
        "extraVolumeMounts": access.mounts,
        "hostNetwork": access.host_network,
        "nodeSelector": access.node_selector,
        "tolerations": target.tolerations,
        "replicaCount": target.replicas,
        "updateStrategy": ONE_AT_A_TIME,
        "resources": resources(
            own.cpu_request, own.memory_request, own.cpu_limit, own.memory_limit
        ),
    }
    return replace(charted(_CONTROLLER, values), after=["cert-manager"])


def external_dns(target: Target) -> Addon | None:
    own, access = target.settings.external_dns, target.access("external-dns")
    if not (own and own.enabled):
        return None
    values = {
        "image": target.image("registry.k8s.io/external-dns/external-dns"),
        "sources": ["service", "pod", *(["ingress"] if own.watch_ingress else [])],
        "policy": "sync",
        "triggerLoopOnEvent": True,
        # It changes only the records that it has marked with this owner.
        "txtOwnerId": f"kops-{target.spec.name}",
        "extraArgs": {
            "compatibility": "kops-dns-controller",
            "namespace": own.watch_namespace or None,
            "zone-id-filter": target.provisioned.hosted_zone_id,
        },
        "env": variables(access.environment),
        "extraVolumes": access.volumes,
        "extraVolumeMounts": access.mounts,
        "nodeSelector": access.node_selector,
        "tolerations": target.tolerations,
        "priorityClassName": own.priority_class_name,
        "resources": resources("50m", "50Mi"),
    }
    return charted("external-dns", values, pod_patches=access.host_network_patch("external-dns"))
