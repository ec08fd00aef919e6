"""The changes that the guard refuses during a move."""

from collections.abc import Collection, Iterator

from pulumi_kops.ops.access.connection import Connection
from pulumi_kops.ops.guard.model import Facts
from pulumi_kops.ops.health.survey import Surveyor
from pulumi_kops.ops.rotation.readiness import some
from pulumi_kops.takeover import ending
from pulumi_kops.takeover.legacy import Legacy, settled
from pulumi_kops.takeover.seats import misplaced
from pulumi_kops.takeover.stages import Stage


def of_settings(legacy: Legacy, facts: Facts) -> Iterator[str]:
    wanted = settled(facts)
    for what, was in legacy.settled.items():
        if wanted.get(what, was) != was:
            yield (
                f"{what} cannot change from {was} to {wanted[what]} while the cluster moves from "
                'kOps. Fix: restore it, and change it in an update after the one to "finished".'
            )


def of_stage(was: Stage, wanted: Stage, cluster: Connection) -> Iterator[str]:
    """The stack's state moves on even when an update fails, so the machines are asked too."""
    if not wanted.is_last and (was.is_last or ending.has_begun(cluster)):
        yield 'the cluster has left kOps, and cannot go back. Fix: set the stage to "finished".'
    elif abs(wanted.step - was.step) > 1:
        between = was.beside(1 if wanted.step > was.step else -1)
        yield (
            f'"{was}" to "{wanted}" skips a stage. Fix: go to "{between}", and let `pulumi up` '
            "finish first."
        )
    elif wanted != was:
        yield from _of_step(was, wanted, cluster)


def of_addons(
    were: Collection[str], wanted: Collection[str], network: str, confirmed: Collection[str]
) -> Iterator[str]:
    if back := sorted({*were} - {*wanted}):
        yield f"{', '.join(back)} cannot move back to kOps. Fix: list it as moved again."
    key = f"moving {network}"
    if network in {*wanted} - {*were} and key not in confirmed:
        yield (
            f"{network} is the pod network, and pods may lose their connections while it is "
            f'deleted and installed again. Fix: rehearse that on a copy, and add "{key}" to '
            "`confirmed` in the cluster's `operations`."
        )


def _of_step(was: Stage, wanted: Stage, cluster: Connection) -> Iterator[str]:
    survey = Surveyor(cluster).look(kubernetes=False)
    others = [m for m in (*survey.machines(), *survey.strays) if m.role != "ControlPlane"]
    if wanted.step > was.step and (behind := misplaced(survey, was)):
        yield (
            f'"{was}" has not reached {some(behind)}. Fix: go back to "{was}", and let `pulumi up` '
            "finish first."
        )
    elif wanted.is_last and (theirs := [each for each in others if each.is_kops]):
        yield (
            f'{some(theirs)}: still launched by kOps. Fix: go back to "{was}", and replace them '
            "with `pulumi-kops roll`."
        )
    elif not wanted.step and (ours := [m for m in others if m.role == "Node" and not m.is_kops]):
        yield (
            f"{some(ours)} would lose the API with the last control plane of ours. Fix: go back to "
            f'"{was}", and replace them with `pulumi-kops roll`.'
        )
