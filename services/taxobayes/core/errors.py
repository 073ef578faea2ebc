"""The failures that users can cause or cure. Each message says where, what, and what to do."""

from collections.abc import Sequence


class TaxobayesError(Exception):
    """The base of every expected failure."""


class UsageError(TaxobayesError):
    """Arguments that are out of range or do not go together."""


class InputError(TaxobayesError):
    """Reads, references or tables that cannot be used as they are."""

    @classmethod
    def listing(cls, problems: Sequence[str]) -> "InputError":
        """One error for all the problems, so that users can mend them in one go."""
        if len(problems) == 1:
            return cls(problems[0])
        return cls("\n  ".join([f"{len(problems)} problems:", *problems]))


class OutputError(TaxobayesError):
    """A result that could not be written whole."""


class DatabaseError(TaxobayesError):
    """A database that is missing, damaged, too new or busy."""


class ServiceError(TaxobayesError):
    """A service that cannot be reached, is not ready, or refuses the caller."""


class LimitError(ServiceError):
    """A request that is over one of a service's limits."""
