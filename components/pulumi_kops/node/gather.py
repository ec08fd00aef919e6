"""All that is contributed to one group."""

from pulumi_kops.node import settings
from pulumi_kops.node.contributions import Contributions, combined
from pulumi_kops.node.defaults import defaults
from pulumi_kops.spec import InstanceGroup, Spec


def gathered(spec: Spec, group: InstanceGroup) -> Contributions:
    return combined(*defaults(spec, group), *settings.contributions(spec, group))
