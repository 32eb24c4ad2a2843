"""The two ways in which a call goes wrong."""


class WrongCall(ValueError):
    """A bad argument, recipe, model or workspace, found before any work. Exit status 2."""


class RunFailed(RuntimeError):
    """Some tasks failed after their retries. The same call redoes only what is missing. Exit status 1."""
