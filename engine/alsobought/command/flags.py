"""Flags that several subcommands share, and those made from the option dataclasses."""

from collections.abc import Callable
from dataclasses import Field
from functools import cache, wraps
from inspect import Parameter, signature
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

import typer
from typer.core import TyperArgument, TyperCommand, TyperOption

from alsobought.options.declaring import Declaration, declared, flag

Subcommand = Callable[..., None]
METAVARS = {bool: None, int: "N", float: "NUMBER"}  # text is named after its flag

Sources = Annotated[
    list[str],
    typer.Argument(metavar="INPUT...", help="The purchase log: files, folders, globs, URIs, or - for stdin."),
]
OptionalSources = Annotated[list[str] | None, get_args(Sources)[1]]  # where --vectors may take their place
SavedTable = Annotated[str, typer.Argument(metavar="TABLE", help="A table that `build` wrote.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


class Sectioned(TyperCommand):
    """Plain help, with a heading for each group of flags. Rich's would take longer than all the rest."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        arguments = (each.metavar if each.required else f"[{each.metavar}]" for each in self._arguments())
        return ["[OPTIONS]", *map(str, arguments)]

    def get_usage(self, ctx: Any) -> str:
        """What stands above a mistake in the command line."""
        return f"{super().get_usage(ctx)}\n{str(self.help).splitlines()[-1]}"

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections = {"Arguments": [(each.metavar, each.help or "") for each in self._arguments()]}
        for each in self.get_params(ctx):
            if isinstance(each, TyperOption) and (record := each.get_help_record(ctx)):
                sections.setdefault(each.rich_help_panel or "Options", []).append(record)
        for heading, records in sections.items():
            if records:
                with formatter.section(heading):
                    formatter.write_dl(records)

    def _arguments(self) -> list[TyperArgument]:
        return [each for each in self.params if isinstance(each, TyperArgument)]


def with_options(*groups: type) -> Callable[[Subcommand], Subcommand]:
    """Give a subcommand a flag for each option of the dataclasses. `**options` gets those that are given."""
    flags = [each for group in groups for each in _flags_of(group)]
    generated = {each.name for each in flags}

    def decorate(subcommand: Subcommand) -> Subcommand:
        @wraps(subcommand)
        def with_flags(**values: Any) -> None:
            subcommand(**{name: v for name, v in values.items() if v is not None or name not in generated})

        own = signature(subcommand)
        parameters = [each for each in own.parameters.values() if each.kind != each.VAR_KEYWORD] + flags
        with_flags.__signature__ = own.replace(parameters=parameters)  # type: ignore[attr-defined]
        with_flags.__annotations__ = {each.name: each.annotation for each in parameters}
        return with_flags

    return decorate


@cache
def _flags_of(group: type) -> list[Parameter]:
    hints = get_type_hints(group)
    return [_flag(option, said, hints[option.name], group.__name__) for option, said in declared(group)]


def _flag(option: Field[Any], said: Declaration, hint: Any, panel: str) -> Parameter:
    kind = _typed_as(hint)
    described = typer.Option(
        *said.aliases,
        flag(option.name),
        help=said.help + (f" Default: {option.default}." if option.default else ""),
        metavar=said.metavar or METAVARS.get(kind, option.name.split("_")[-1].upper()),
        show_default=False,
        rich_help_panel=said.panel or panel,
    )
    return Parameter(
        option.name, Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, described]
    )


def _typed_as(hint: Any) -> Any:
    """Numbers and switches are parsed; any other option gets the text as it was typed."""
    kinds = set(get_args(hint) if get_origin(hint) in (Union, UnionType) else [hint]) - {NoneType}
    return kinds.pop() if kinds in ({bool}, {int}, {float}) else str
