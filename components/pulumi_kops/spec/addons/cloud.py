"""The settings of the AWS cloud controller."""

from collections.abc import Sequence
from typing import Annotated, ClassVar, Literal

from pulumi_kops.spec.addons.controllers import EbsCsiDriver
from pulumi_kops.spec.base import Model, key
from pulumi_kops.spec.machine.common import LeaderElection
from pulumi_kops.spec.states import (
    Implied,
    NoEffect,
    Retired,
    States,
    Unsupported,
    each,
    equals,
    unsupported,
)
from pulumi_kops.spec.values import Cidr, Count, Duration, Positive, Quantity, SecurityGroupId


class CloudControllerManager(Model):
    image: str | None = None
    log_level: Count | None = None
    cpu_request: Quantity | None = None
    cloud_provider: Literal["aws"] = "aws"
    cluster_name: str | None = None
    cluster_cidr: Annotated[Cidr | None, key("clusterCIDR")] = None
    allocate_node_cidrs: Annotated[bool | None, key("allocateNodeCIDRs")] = None
    cidr_allocator_type: Literal["RangeAllocator"] | None = None
    configure_cloud_routes: bool | None = None
    """By default true with kubenet alone."""
    controllers: Sequence[str] = ()
    allow_untagged_cloud: bool | None = None
    concurrent_node_syncs: Positive | None = None
    node_status_update_frequency: Duration | None = None
    enable_leader_migration: bool | None = None
    leader_election: LeaderElection = LeaderElection.empty()

    states: ClassVar[States] = {
        "useServiceAccountCredentials": NoEffect(
            "the controller runs under one service account, with only the rights that it needs"
        ),
        "master": NoEffect("the controller reaches the API server through its own machine"),
        "azureNodeManagerImage": NoEffect("it is for Azure"),
    }


class CloudConfig(Model):
    node_ip_families: Annotated[Sequence[Literal["ipv4", "ipv6"]], key("nodeIPFamilies")] = ()
    """The families of a Node's addresses, in order."""
    disable_security_group_ingress: bool | None = None
    """Stops the controller from opening the nodes' security group to load balancers."""
    elb_security_group: SecurityGroupId | None = None
    """One existing group for all Classic Load Balancers of Services."""
    nlb_security_group_mode: Literal["Managed"] | None = None
    aws_ebs_csi_driver: Annotated[EbsCsiDriver, key("awsEBSCSIDriver")] = EbsCsiDriver.empty()
    manage_storage_classes: bool = True
    """Makes a default class of encrypted gp3 volumes."""

    states: ClassVar[States] = {
        **each(
            "azure gceServiceAccount gceUseStartupScript gcpPDCSIDriver multizone "
            "nodeInstancePrefix nodeTags openstack vSphereCoreDNSServer vSphereDatacenter "
            "vSphereDatastore vSpherePassword vSphereResourcePool vSphereServer vSphereUsername",
            Retired("it is for another cloud"),
        ),
        "useIPBasedNodeNames": (
            Implied("a Node is named by its instance id", when=equals(False)),
            Unsupported("a Node is always named by its instance id"),
        ),
        **unsupported("spotinstOrientation spotinstProduct"),
    }
