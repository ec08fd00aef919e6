"""Finds the things that two plugins set differently."""

from typing import Any

from pulumi_kops.plugins.facts import Text
from pulumi_kops.plugins.locations import SourceLocation


class Claims:
    def __init__(self) -> None:
        self._first: dict[str, tuple[Any, SourceLocation]] = {}

    def is_new(self, thing: str, value: Any, place: SourceLocation) -> bool:
        """False if `thing`, such as `the file /etc/motd`, is set alike already."""
        if thing not in self._first:
            self._first[thing] = value, place
            return True
        earlier, first = self._first[thing]
        if earlier != value:
            reason = f"{thing} is set differently by {first}"
            raise place.error(reason, "make the two agree, or enable only one of the plugins")
        return False


def comparable(text: Text, place: SourceLocation) -> Any:
    """Texts that read facts never equal another plugin's, since each has its own key pairs."""
    return text.outline, text.needs, place.title if text.needs else ""
