"""The ways in which a read fails, by what the caller should do next.

A plain `SourceError` means that asking for other spans will not help either.
"""

from hindsight.jobs.errors import SourceError


class TooLarge(SourceError):
    """A limit or a timeout was hit. A shorter span may pass."""


class Incomplete(SourceError):
    """The answer was warned, partial, cut short or corrupt. Other spans may be whole."""


class NotOffered(SourceError):
    """The server does not answer this kind of request, or not in a form that we read."""
