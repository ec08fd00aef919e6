"""The root of the errors that are written for the user."""

import sys

# Pulumi prints a RunError without a traceback. Its programs have imported it by now; commands
# such as `validate` must not.
_Base = getattr(sys.modules.get("pulumi"), "RunError", Exception)


class KopsError(_Base):  # type: ignore[misc,valid-type]
    """Its message gives the cause and the remedy, so it is shown without a traceback."""
