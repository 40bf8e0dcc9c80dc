"""The one error family. A message says what was found and what to do, in a line or two."""

from collections.abc import Iterator
from contextlib import contextmanager


class BssError(Exception):
    """Anything that bss refuses or fails to do."""

    exit_code = 1


class InputError(BssError, ValueError):
    """An input could not be processed."""


class NotAudioError(InputError):
    """Nothing in a file, or in one of its streams, can be decoded."""


class UsageError(BssError, ValueError):
    """The options, the config or the places to write are wrong."""

    exit_code = 2


class KeptError(UsageError):
    """A result needs redoing, but that would destroy a user's work, so it stays."""


class OptionError(UsageError):
    """One option is wrong. It carries the key, so that a caller can name the flag or the config file."""

    def __init__(self, key: str, cause: str) -> None:
        super().__init__(key, cause)
        self.key, self.cause = key, cause

    def __str__(self) -> str:
        return f"{self.key}: {self.cause}"


def system_error(error: OSError) -> InputError:
    """A failure of the system, as a message that names the file."""
    return InputError(f"{error.filename}: {error.strerror}" if error.filename else str(error))


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turn a failed import of an optional dependency into the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise UsageError(
            f'{purpose} needs the {extra} extra: in the bss clone, run pip install ".[{extra}]"'
        ) from error
