"""What the control planes' agents can do, and what they are stuck on."""

from collections.abc import Iterable

from pulumi_kops.ops.health.survey import Machine, Survey, Surveyor


def unable_to(survey: Survey, ability: str) -> list[Machine]:
    """The control planes whose agent is too old for this."""
    planes = survey.machines("ControlPlane")
    return [m for m in planes if m.report and ability not in m.report.says.abilities]


def forced_roll(machines: Iterable[Machine]) -> str:
    """The command that replaces these control planes, quoted for a message."""
    options = " ".join(f"--group {machine.group}" for machine in machines)
    return f"`pulumi-kops roll --force {options}`"


def complaints(surveyor: Surveyor) -> list[str]:
    """What the control planes say that they are stuck on."""
    return [
        f"{machine}, step {step}: {text}"
        for machine in surveyor.look(kubernetes=False).machines("ControlPlane")
        for step, text in (machine.report.says.problems.items() if machine.report else ())
    ]
