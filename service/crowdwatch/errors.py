"""The errors that crowdwatch raises on purpose. A message names the cause and holds no secret."""

from pydantic import ValidationError


class CrowdwatchError(Exception):
    """Base of all. A command prints the message as one line; the API sends a problem document."""


class InputError(CrowdwatchError, ValueError):
    """A file, request or setting is wrong."""


class TooLargeError(InputError):
    """The input is past a stated limit."""


class NotFoundError(CrowdwatchError):
    """No camera, alert, webhook or key has that id."""


class ConflictError(CrowdwatchError):
    """The request clashes with what is stored."""


class UnavailableError(CrowdwatchError):
    """Redis, the GPU or another part cannot serve now; the same request may work later."""


def explain(error: ValidationError) -> str:
    """One line that names each wrong field, and leaves out the values, which may be secrets."""
    return "; ".join(
        f"{'.'.join(map(str, problem['loc']))}: ".removeprefix(": ")
        + problem["msg"].removeprefix("Value error, ")
        for problem in error.errors()
    )
