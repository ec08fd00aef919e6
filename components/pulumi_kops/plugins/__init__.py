"""kube-aws plugins: reading them, and rendering them for a spec."""

from pulumi_kops.plugins.loading import load_plugins
from pulumi_kops.plugins.model import Plugin
from pulumi_kops.plugins.settings import Plugins

__all__ = ["Plugin", "Plugins", "load_plugins"]
