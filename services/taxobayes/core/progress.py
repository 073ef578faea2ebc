"""How long jobs tell their caller where they are."""

from collections.abc import Callable

# Called with the stage, the work done in it, and its whole work (0 if that is unknown).
Progress = Callable[[str, int, int], None]


def silent(stage: str, done: int, total: int) -> None:
    """The progress of a job that nobody watches."""
