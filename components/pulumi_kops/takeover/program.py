"""What a `Cluster` does differently in a stack that has taken it over from kOps."""

from collections.abc import Sequence
from typing import Any

import pulumi
from pulumi.dynamic.dynamic import PROVIDER_KEY, serialize_provider

from pulumi_kops import layout
from pulumi_kops.addons import Addon
from pulumi_kops.adoption import kinds
from pulumi_kops.adoption.finders import LAUNCH_TEMPLATE, SCALING_GROUP
from pulumi_kops.adoption.importing import engine_updates_what_it_imports
from pulumi_kops.adoption.program import Adoption
from pulumi_kops.adoption.recovery import Args, Recovery
from pulumi_kops.adoption.ticket import Ticket
from pulumi_kops.aws.store import put_record
from pulumi_kops.component import child_of
from pulumi_kops.errors import KopsError
from pulumi_kops.node.contributions import Contributions
from pulumi_kops.ops.access.handle import TakeoverStage
from pulumi_kops.plugins.extension import Extension
from pulumi_kops.spec import InstanceGroup
from pulumi_kops.takeover import groups, machines, stages, steps
from pulumi_kops.takeover.guard import TakeoverGuardProvider
from pulumi_kops.takeover.importing import Importing
from pulumi_kops.takeover.legacy import Legacy
from pulumi_kops.takeover.rights import copies_pattern
from pulumi_kops.takeover.stages import Stage

# kOps has chosen other values for these, and AWS cannot change them in place.
_AS_KOPS_MADE_THEM = {
    "aws:ec2/securityGroup:SecurityGroup": ["description"],
    "aws:lb/loadBalancer:LoadBalancer": ["name"],
    "aws:lb/targetGroup:TargetGroup": ["name"],
}
# kOps cannot put these back, so they stay for as long as the cluster may return to it.
_UNTIL_FINISHED = {"aws:sqs/queue:Queue": ["policy"]}


class Takeover(Adoption):
    def __init__(self, parent: pulumi.Resource, extension: Extension, ticket: Ticket) -> None:
        name, legacy = extension.spec.name, Legacy.model_validate(ticket.kops)
        stage, moved = map(
            pulumi.runtime.get_config, (stages.stage_key(name), stages.addons_key(name))
        )
        self._legacy, self._stage = legacy, Stage.parse(stage, legacy.seats, name)
        self._moved = stages.moved_addons(moved, legacy.addons, name)
        self.kept = [each for each in legacy.addons if each not in self._moved]
        self.is_moving = not self._stage.is_last
        self.tolerated = [*legacy.leftovers.rules, copies_pattern(name)] if self.kept else []
        if self.is_moving and self._moved:
            raise KopsError(
                f'an add-on cannot move back, so it moves only at the stage "{stages.LAST}". '
                "Fix: set that stage again if the cluster has reached it; otherwise run "
                f"`pulumi config rm {stages.addons_key(name)}`."
            )
        if plugins := [each.name for each in extension.plugins if self.is_moving]:
            raise KopsError(
                f"the plugins {', '.join(plugins)} cannot be added while {name} moves from kOps. "
                f'Fix: add them in an update after the one to "{stages.LAST}".'
            )
        self._declared = False
        super().__init__(parent, extension, ticket)

    @property
    def facts(self) -> dict[str, str]:
        return {"stage": str(self._stage), "addons": " ".join(self._moved)}

    @property
    def progress(self) -> TakeoverStage | None:
        """None once nothing of kOps is left."""
        stage = self._stage
        if stage.is_last and not self.kept:
            return None
        return TakeoverStage(
            stage=str(stage),
            next=None if stage.is_last else str(stage.beside(1)),
            moved_groups=[name for name in self._spec.groups_by_name if stage.has_moved(name)],
            kept_addons=self.kept,
        )

    def revised(self, group: InstanceGroup) -> list[Contributions]:
        """A change to these replaces the group's machines."""
        moving = machines.while_moving(self._spec, group, self._legacy) if self.is_moving else ()
        return [*moving, *machines.without_kept_addons(group, self.kept)]

    def unrevised(self, group: InstanceGroup) -> list[Contributions]:
        return list(machines.for_kops_addons(self._spec, group, self._legacy))

    def hand_over(
        self, name: str, handle: Any, addons: Sequence[Addon], opts: pulumi.ResourceOptions
    ) -> list[pulumi.Resource]:
        """What the add-ons that are not `kept` must wait for."""
        if self.kept:
            kept = f"{', '.join(self.kept)}: still as kOps installed them, whatever the spec says"
            pulumi.log.warn(kept, self._parent)
        if not self.is_moving:
            own = {
                a.name: [a.releases[-1].namespace, a.releases[-1].name]
                for a in addons
                if a.releases
            }
            releases = {each: own.get(each, []) for each in self._moved}
            inputs = {"handle": handle, "releases": releases}
            return [steps.AddonHandover(f"{name}-addon-handover", inputs, opts)]
        if new := [each.name for each in addons if each.name not in self.kept]:
            raise KopsError(
                f"{', '.join(new)} cannot be installed while {self._spec.name} moves from kOps. "
                f'Fix: turn it off until the stage "{stages.LAST}".'
            )
        return []

    def finish(
        self,
        name: str,
        handle: Any,
        bucket: pulumi.Input[str],
        everything: Sequence[pulumi.Resource],
    ) -> None:
        now = {"stage": str(self._stage), "moved_addons": self._moved}
        text = self._legacy.model_copy(update=now).model_dump_json()
        put_record(f"{name}-takeover", bucket, layout.TAKEOVER_KEY, text, child_of(self._parent))
        if not self.is_moving:
            inputs = {"handle": handle, "keeps_addons": bool(self.kept), "kops": self._ticket.kops}
            last = child_of(self._parent, depends_on=[*everything])
            steps.KopsLeftovers(f"{name}-kops-leftovers", inputs, last)
        super().finish(name, handle, bucket, everything)
        self._declared = True

    def _importer(self, extension: Extension) -> Recovery:
        began = self._legacy.stage
        if (str(self._stage), self._moved) != (began, list(self._legacy.moved_addons)):
            raise KopsError(
                f"{self._spec.name} has not been imported yet. Fix: set "
                f'{stages.stage_key(self._spec.name)} to "{began}", leave the moved add-ons as '
                "they were, and let `pulumi up` finish first."
            )
        if not self.is_moving:
            return super()._importer(extension)
        if not engine_updates_what_it_imports():
            raise KopsError(stages.OLD_ENGINE)
        return Importing(self._parent, extension, self._ticket, imported=False)

    def _refuse_absent_bucket(self) -> None:
        if self._legacy.stage != stages.FIRST:
            super()._refuse_absent_bucket()

    def _lasting_options(self, args: Args) -> pulumi.ResourceOptions:
        if self._declared or not isinstance(args.resource, pulumi.CustomResource):
            return pulumi.ResourceOptions()
        kept = _AS_KOPS_MADE_THEM | (_UNTIL_FINISHED if self.is_moving else {})
        return pulumi.ResourceOptions(
            ignore_changes=kept.get(args.type_), retain_on_delete=self.is_moving or None
        )

    def _lasting_inputs(self, args: Args) -> dict[str, Any]:
        inputs, kops = super()._lasting_inputs(args), self._ticket.kops
        if self._declared:
            return inputs
        if args.type_ == kinds.GUARD:
            return inputs | _run_by(TakeoverGuardProvider()) | {"kops": kops}
        if args.type_ == SCALING_GROUP:
            state = self._legacy, self._stage, self.kept
            return groups.of_scaling_group(args.props, self._spec, *state)
        if not self.is_moving:
            return inputs
        if args.type_ == LAUNCH_TEMPLATE:
            return groups.of_launch_template(args.props)
        if args.type_ == kinds.CONTROL_PLANE_ROLL:
            return _run_by(steps.MoveProvider()) | {"kops": kops, "stage": str(self._stage)}
        if args.type_ in (kinds.WORKER_ROLL, kinds.API_READY, kinds.ISSUER_READY):
            return _run_by(steps.IdleProvider())
        return inputs


def _run_by(provider: pulumi.dynamic.ResourceProvider) -> dict[str, Any]:
    return {PROVIDER_KEY: serialize_provider(provider)}
