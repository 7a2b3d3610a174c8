from tests.command.conftest import command, orders

__all__ = ["command", "orders"]
