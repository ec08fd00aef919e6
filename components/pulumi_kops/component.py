"""What every component shares: checked arguments, and options for its children."""

import functools
import inspect
import typing
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from typing import Any

import pulumi

from pulumi_kops.collector import collect_rarely
from pulumi_kops.errors import KopsError
from pulumi_kops.references import References
from pulumi_kops.sdk.engine import remember_source_positions, send_notes_together

T = typing.TypeVar("T")


class Component(pulumi.ComponentResource):
    is_declaring = True
    """Until it has its outputs. A child that comes later is the user's."""
    _references: References | None = None

    def __init_subclass__(cls) -> None:
        """Here and not in each constructor, so that no component can forget a spec's Outputs."""
        if Component in cls.__bases__:
            cls.__init__ = _taking_outputs(cls.__init__)  # type: ignore[method-assign]

    def __init__(
        self,
        kind: str,
        name: str,
        opts: pulumi.ResourceOptions | None,
        inputs: pulumi.Inputs | None = None,
    ) -> None:
        collect_rarely()
        remember_source_positions()
        send_notes_together()
        self._references = self._references or _references_of(opts.parent if opts else None)
        super().__init__(f"kops:index:{kind}", name, inputs, opts)

    def register_outputs(self, outputs: pulumi.Inputs) -> None:
        self.is_declaring = False
        super().register_outputs(restored(self, outputs))


def _taking_outputs(declare: Callable[..., None]) -> Callable[..., None]:
    signature = inspect.signature(declare)

    @functools.wraps(declare)
    def constructor(self: Component, /, *args: Any, **kwargs: Any) -> None:
        call = signature.bind(self, *args, **kwargs)
        given = call.arguments
        parent = getattr(given.get("opts"), "parent", None)
        references = References()
        if not (isinstance(parent, Component) and parent.is_declaring):  # else they are filled
            for key in given.keys() & {"spec", "args"}:
                given[key] = references.filled(given[key])
        if references:
            self._references, given["opts"] = references, references.options(given.get("opts"))
        try:
            declare(*call.args, **call.kwargs)
        except KopsError as error:
            if (message := references.masked(str(error))) != str(error):
                raise KopsError(message) from None
            raise

    return constructor


def restored(owner: pulumi.Resource, value: Any) -> Any:
    """For what a component hands out or asks AWS. Its children's inputs get this anyway."""
    references = _references_of(owner)
    return references.restored(value) if references else value


def _references_of(owner: pulumi.Resource | None) -> References | None:
    return owner._references if isinstance(owner, Component) else None


def child_of(parent: pulumi.Resource, **options: Any) -> pulumi.ResourceOptions:
    return pulumi.ResourceOptions(parent=parent, **options)


def after(value: pulumi.Input[str], *needed: pulumi.CustomResource) -> pulumi.Output[str]:
    """`value`, for those who must not use it before `needed` exist, nor after they are gone."""
    # A URN carries the dependency and, unlike an id, is known in a preview.
    return pulumi.Output.all(value, *(each.urn for each in needed)).apply(lambda all_: all_[0])


def answered(output: pulumi.Output[T]) -> pulumi.Output[T]:
    """Unknown where a provider has left out a value that we compute with, as Pulumi's mocks do."""
    return output.apply(lambda value: _unknown() if value is None else value)


def _unknown() -> Any:
    return pulumi.Output.from_input(pulumi.UNKNOWN)


def check_args(name: str, shape: Any, args: Mapping[str, object]) -> None:
    """Refuse arguments that the TypedDict `shape` lacks, needs, or wants as plain values."""
    takes_outputs = _takes_outputs(shape)
    faults = [f"{key!r} is missing" for key in sorted(shape.__required_keys__ - args.keys())]
    for key, value in args.items():
        if key not in takes_outputs:
            [closest] = get_close_matches(key, takes_outputs, n=1, cutoff=0)
            faults.append(f"there is no argument {key!r}; did you mean {closest!r}?")
        elif not takes_outputs[key] and _holds_output(value):
            faults.append(f"{key!r} decides which resources exist, so it cannot be an Output")
    if faults:
        raise KopsError(f"{name}: {'; '.join(faults)}")


@functools.cache
def _takes_outputs(shape: Any) -> dict[str, bool]:
    hints = typing.get_type_hints(shape, localns={"Output": pulumi.Output, "T": Any})
    return {key: _admits_output(hint) for key, hint in hints.items()}


def _admits_output(hint: Any) -> bool:
    if typing.is_typeddict(hint):
        return any(_takes_outputs(hint).values())
    is_output = (typing.get_origin(hint) or hint) is pulumi.Output
    return is_output or any(map(_admits_output, typing.get_args(hint)))


def _holds_output(value: object) -> bool:
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return any(map(_holds_output, value))
    return isinstance(value, pulumi.Output)
