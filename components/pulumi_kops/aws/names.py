"""AWS names, spelt and shortened as kOps does, so that existing tooling finds them."""

from pulumi_kops import layout
from pulumi_kops.layout import name_hash

# Security groups, roles and groups of machines are named after these.
ROLE_NOUNS = {
    "ControlPlane": "masters",
    "APIServer": "apiservers",
    "Node": "nodes",
    "Bastion": "bastions",
}


def cut(name: str, limit: int) -> str:
    """`name` if it fits, else its beginning and a hash of the whole."""
    return name if len(name) <= limit else f"{name[: limit - 7]}-{name_hash(name)}"


def group_name(cluster: str, group: str, role: str) -> str:
    infix = f".{ROLE_NOUNS[role]}" if role in layout.SERVER_ROLES else ""
    return f"{group}{infix}.{cluster}"


def role_name(cluster: str, role: str) -> str:
    return cut(f"{ROLE_NOUNS[role]}.{cluster}", 64)


def service_account_role_name(cluster: str, namespace: str, account: str) -> str:
    return cut(f"{account}.{namespace.replace('*', 'wildcard')}.sa.{cluster}", 64)


def queue_name(cluster: str) -> str:
    return f"{cut(cluster.replace('.', '-'), 75)}-nth"
