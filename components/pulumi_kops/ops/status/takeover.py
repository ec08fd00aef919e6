"""Where a cluster's move from kOps stands, and what comes next."""

from pulumi_kops.ops.access.handle import TakeoverStage
from pulumi_kops.ops.health.survey import Survey
from pulumi_kops.ops.status.model import TakeoverStatus


def takeover_status(declared: TakeoverStage, survey: Survey) -> TakeoverStatus:
    misplaced = survey.misplaced(lambda group: group in declared.moved_groups)
    reached = all(each.role != "ControlPlane" for each in misplaced)
    theirs = [each for each in survey.machines() if each.is_kops]
    if not reached:
        advice = "run `pulumi up` again"
    elif misplaced:
        advice = "replace the workers with `pulumi-kops roll`"
    elif declared.next:
        advice = f'set the stage to "{declared.next}", and run `pulumi up`'
    else:
        advice = "move the add-ons that are left"
    return TakeoverStatus(
        stage=declared.stage,
        reached=reached,
        next=declared.next,
        kops_machines=[each.id for each in theirs],
        kept_addons=declared.kept_addons,
        advice=advice,
    )
