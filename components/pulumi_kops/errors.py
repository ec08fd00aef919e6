"""The root of the errors that are written for the user."""


class KopsError(Exception):
    """Its message gives the cause and the remedy, so it is shown without a traceback."""
