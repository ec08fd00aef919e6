"""What a spec installs into its cluster, and in which order, as plain data."""

from pulumi_kops.addons.catalogue import addons_of
from pulumi_kops.addons.model import Addon, Chart, Provisioned, Release

__all__ = ["Addon", "Chart", "Provisioned", "Release", "addons_of"]
