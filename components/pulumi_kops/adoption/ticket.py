"""What `pulumi-kops adopt` leaves in a stack's config for the program."""

from typing import Any

from pydantic import Field, ValidationError

from pulumi_kops.errors import KopsError
from pulumi_kops.ops.access.handle import Stored

HELM_RECORDS = "owner=helm"  # selects them


class Ticket(Stored):
    """Stays for the cluster's life, as one secret, since no provider can import a key."""

    id: str
    former_owner: str
    """Its id. The ticket takes the cluster from no other owner, and so works only once."""
    keys: dict[str, str] = Field(repr=False)
    key_pairs: list[str]
    """The ids of the SSH key pairs that the former owner made."""
    helm_records: list[str] = Field(default_factory=list)
    """The uids of the Secrets in which Helm has recorded the former owner's releases."""
    kops: dict[str, Any] | None = None
    """What `takeover` remembers of kOps, if the cluster has come from it."""


def config_key(cluster: str) -> str:
    return f"kops:adopted-{cluster}"


def parse_ticket(text: str, cluster: str) -> Ticket:
    try:
        return Ticket.model_validate_json(text)
    except ValidationError:
        raise KopsError(
            f"the config value {config_key(cluster)} is not what `pulumi-kops adopt` wrote. Fix: "
            "bring back the stack's config file, or adopt the cluster into a new stack."
        ) from None
