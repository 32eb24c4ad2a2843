"""The errors that users see, each with its exit status."""


class WrongCall(ValueError):
    """A bad argument, recipe, model or workspace, found before any work. Exit status 2."""


class RunFailed(RuntimeError):
    """Some tasks failed after their retries. The same call redoes only what is missing. Exit status 1."""


class HeldBack(RunFailed):
    """All work is done, and an alarm that the recipe lists in `alarms.hold` keeps it unpublished. Exit status 3."""
