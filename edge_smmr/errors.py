"""Failures that a user can act on. Each message names the cause and the next step."""


class InputError(ValueError):
    """Bad usage or input. The command line exits with 2."""


class RunError(RuntimeError):
    """A failure at run time. The command line exits with 1."""
