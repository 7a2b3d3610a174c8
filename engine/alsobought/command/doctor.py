import logging
from dataclasses import asdict

import typer

import alsobought
from alsobought.command import terminal
from alsobought.command.flags import AsJson

PARITY = {True: "identical to the reference", False: "DIFFERS from the reference", None: "the reference"}


def doctor(as_json: AsJson = False) -> None:
    """Show what is installed, and test each back end on this machine.

    Example: alsobought doctor --json
    """
    terminal.remark(
        "Building a generated shop's table on each back end. A first run compiles, and takes longer."
    )
    with terminal.showing_remarks(logging.WARNING):
        found = alsobought.diagnose()
    if as_json:
        terminal.show_json({"healthy": bool(found), **asdict(found)})
    else:
        terminal.show(
            f"alsobought {found.version}, Python {found.python}, {found.platform}, {found.threads} threads\n"
        )
        terminal.show_columns(
            {"package": str.ljust, "version": str.ljust},
            [(name, version or "not installed") for name, version in found.packages.items()],
        )
        terminal.show()
        terminal.show_columns(
            {"back end": str.ljust, "table": str.ljust, "detail": str.ljust},
            [
                (name, PARITY[health.identical] if health.available else "cannot run", health.detail)
                for name, health in found.backends.items()
            ],
        )
        terminal.show(f"\nauto picks {found.auto}")
    raise typer.Exit(0 if found else 1)
