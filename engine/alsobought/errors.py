"""The errors that a user can act on. Each message names the cause, the place and the way out."""

from importlib import import_module
from types import ModuleType

from alsobought.addresses import without_secrets


class AlsoboughtError(Exception):
    """The base of every error that the command reports without a traceback. No message holds a secret."""

    def __init__(self, *arguments: object) -> None:
        super().__init__(*(without_secrets(each) if isinstance(each, str) else each for each in arguments))


class InputError(AlsoboughtError, ValueError):
    """The data cannot be used as it is."""


class SettingsError(AlsoboughtError, ValueError):
    """A setting is unknown, out of range, or has no meaning beside another."""


class OutputError(AlsoboughtError, OSError):
    """A result cannot be written where it was asked for. Whatever was there is unchanged."""


class GuardError(OutputError):
    """A guard refused to replace a result, because the new one looks worse. The old one is unchanged."""


class BudgetError(AlsoboughtError):
    """The job does not fit its memory budget."""

    def __init__(self, message: str, needed: int = 0) -> None:
        super().__init__(message)
        self.needed = needed  # bytes: a lower bound, since later steps may need more


class UnavailableError(AlsoboughtError, RuntimeError):
    """This machine lacks a package, driver or device that the job needs."""


class SelfCheckError(UnavailableError):
    """A GPU gave another result than the CPU for a small job, so it cannot be trusted with a real one."""

    def __str__(self) -> str:
        return (
            f"The GPU failed its self-check: {self.args[0]}. Use --backend numba, and please report this "
            "with the output of `alsobought doctor`."
        )


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise UnavailableError(
            f"{module} cannot be imported ({error}). In alsobought's folder, run: pip install '.[{extra}]'"
        ) from error
