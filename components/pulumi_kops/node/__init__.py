"""What a machine is told: its config, its user data and the agent that applies them."""

from pulumi_kops.node.archive import agent_archive
from pulumi_kops.node.config import Provisioned, node_config, release_files
from pulumi_kops.node.user_data import StoredObject, bastion_user_data, check_user_data, user_data

__all__ = [
    "Provisioned",
    "StoredObject",
    "agent_archive",
    "bastion_user_data",
    "check_user_data",
    "node_config",
    "release_files",
    "user_data",
]
