"""The ways in which a step does not finish. After each of them it is tried again."""


class AgentError(Exception):
    """Something is wrong. The message gives the cause, so it is logged without a traceback."""


class Waiting(AgentError):
    """Nothing is wrong yet. The message says what is awaited."""


class Fatal(AgentError):
    """It will not pass unless someone changes something, so nobody should wait for it."""
