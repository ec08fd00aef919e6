"""Installs the cloud controller managers that `pulumi_kops.ccm` describes."""

from pulumi_kops.kube.ccm.component import (
    CloudControllerManager,
    CloudControllerManagerArgs,
    HostedArgs,
)
from pulumi_kops.kube.ccm.from_spec import ccm_args, has_ccm

__all__ = [
    "CloudControllerManager",
    "CloudControllerManagerArgs",
    "HostedArgs",
    "ccm_args",
    "has_ccm",
]
