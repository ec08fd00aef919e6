import pulumi

from pulumi_kops import Cluster
from pulumi_kops.plan import record
from pulumi_kops.plan.answers import Account
from pulumi_kops.policy.offline import violations
from pulumi_kops.policy.profiles import Setting
from pulumi_kops.policy.rules import RULES
from tests.planning import example

BY_ID = {rule.id: rule for rule in RULES}


def previewed(program, region="us-east-1"):
    """What a policy pack sees at a first preview, where no id is known yet."""
    return record(program, Account(region), for_policies=True)


def found(rule_id, resources, region="us-east-1", **options):
    """The names of the resources that break a rule."""
    rule = BY_ID[rule_id]
    setting = Setting(rule, "mandatory", rule.options.model_validate(options))
    return [violation.resource for violation in violations(resources, region, [setting])]


def cluster(stack="dev", *, beside=None, transform=None, **changes):
    """A preview of an example stack. `transform` maps a resource's name to changed arguments."""
    spec = example(stack, **changes)

    def changed(args):
        if args.type_.startswith("aws:") and args.name in (transform or {}):
            return pulumi.ResourceTransformationResult(args.props | transform[args.name], args.opts)
        return None

    def program():
        made = Cluster(stack, spec, pulumi.ResourceOptions(transformations=[changed]))
        if beside:
            beside(made)

    return previewed(program, spec.region)
