"""The errors that users see: each is one message that names the cause and the remedy."""

import re
from collections.abc import Iterator
from contextlib import contextmanager


class JudgecalError(Exception):
    """Text from a label file or a reply goes in `excerpt`, so that a public log can withhold it."""

    exit_code: int

    def __init__(self, message: str, excerpt: str = "") -> None:
        super().__init__(message, excerpt)
        self.message = message
        self.excerpt = excerpt

    def __str__(self) -> str:
        return f"{self.message}\n{self.excerpt}" if self.excerpt else self.message


@contextmanager
def located(place: str) -> Iterator[None]:
    """Starts the message of any error with a place, such as the check that it comes from."""
    try:
        yield
    except JudgecalError as error:
        if place:
            error.message = f"{place}: {error.message}"
        raise


def without_addresses(message: str) -> str:
    """An address may be a secret, which a runner masks in its log but not in a report."""
    return re.sub(r"https?://\S*\w", "[address]", message)


class InputError(JudgecalError):
    """A file or a setting is wrong. Raised before any call."""

    exit_code = 2


class MissingKeyError(InputError):
    """The provider needs a key and its variable is not set."""


class RenderError(InputError):
    """A template cannot be filled with an item."""


class MissingImageError(InputError):
    """An item names an image file that is not there."""


class CannotStartError(InputError):
    """A code judge may lack a program or a package."""


class RunError(JudgecalError):
    """The run started but could not finish."""

    exit_code = 3


class CancelledError(RunError):
    """A signal stopped the run."""


class CapError(RunError):
    """The run has reached `max-calls` or `max-cost`."""


class UnknownModelError(RunError):
    """The provider has no such model, or has retired it."""


class RefusedFormatError(RunError):
    """The model does not take a judge's own schema or tool."""


class MissingReplyError(RunError):
    """An offline run needs a reply that is not stored."""
