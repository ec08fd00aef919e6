"""The two ways in which a step does not finish. After either it is tried again."""


class AgentError(Exception):
    """Something is wrong. The message gives the cause, so it is logged without a traceback."""


class Waiting(AgentError):
    """Nothing is wrong yet. The message says what is awaited."""
