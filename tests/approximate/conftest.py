from tests.command.conftest import command

__all__ = ["command"]
