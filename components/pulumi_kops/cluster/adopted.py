"""The one question that a cluster which was never adopted asks about adoption."""

from typing import TYPE_CHECKING

import pulumi

from pulumi_kops.adoption.ticket import config_key, parse_ticket
from pulumi_kops.plugins.extension import Extension

if TYPE_CHECKING:
    from pulumi_kops.adoption.program import Adoption
    from pulumi_kops.takeover.program import Takeover


def adoption_of(
    cluster: pulumi.Resource, extension: Extension
) -> "tuple[Adoption | None, Takeover | None]":
    """The second is the first again, if the cluster has come from kOps."""
    name = extension.spec.name
    if (text := pulumi.runtime.get_config(config_key(name))) is None:
        return None, None
    if not (ticket := parse_ticket(text, name)).kops:
        from pulumi_kops.adoption.program import Adoption

        return Adoption(cluster, extension, ticket), None
    from pulumi_kops.takeover.program import Takeover

    takeover = Takeover(cluster, extension, ticket)
    return takeover, takeover
