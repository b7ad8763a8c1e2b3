"""The docs' reference of Python functions and of commands, made from their docstrings."""

import ast
import inspect
import itertools
import textwrap
from collections.abc import Callable, Iterator
from typing import Any

import click

import gfmdask
from gfmdask import errors
from gfmdask.cli.main import main
from gfmdask.results.view import Store

# A function is listed under the heading of the layer that defines it.
HEADINGS = {
    "Making and changing a store": ("gfmdask.pipeline", "gfmdask.stages.own"),
    "Reading a store": ("gfmdask.results",),
    "Analysing samples and arrays": ("gfmdask.analysis", "gfmdask.stages.in_memory"),
}


def functions() -> Iterator[str]:
    public = filter(inspect.isfunction, (getattr(gfmdask, name) for name in gfmdask.__all__))
    groups: dict[str, list[Callable[..., Any]]] = {heading: [] for heading in HEADINGS}
    for function in public:
        (heading,) = (key for key in HEADINGS if function.__module__.startswith(HEADINGS[key]))
        groups[heading].append(function)
    for heading, group in groups.items():
        links = ", ".join(f"[`{each.__name__}`](#{each.__name__})" for each in group)
        yield f"\n**{heading}:** {links}."
    for heading, group in groups.items():
        yield f"\n## {heading}"
        for function in group:
            yield _function("gfmdask.", function, heading=function.__name__)
    yield f"\n## What `open` gives\n\n{inspect.getdoc(Store)}"
    for name, member in vars(Store).items():
        if isinstance(member, property) and member.__doc__ and not name.startswith("_"):
            yield f"\n### `store.{name}`\n\n{inspect.getdoc(member)}"
        elif inspect.isfunction(member) and not name.startswith("_"):
            yield _function("store.", member, heading=f"store.{name}")
    yield "\n## Errors\n\n| in `gfmdask.errors` | meaning |\n|---|---|"
    for name, error in inspect.getmembers(errors, inspect.isclass):
        if issubclass(error, errors.GfmdaskError):
            yield table_row(f"`{name}`", error.__doc__ or "")


def _function(owner: str, function: Callable[..., Any], heading: str) -> str:
    parameters = [
        each.replace(annotation=each.empty, default=_shown(each.default))
        for each in inspect.signature(function).parameters.values()
        if each.name != "self"
    ]
    signature = str(inspect.Signature(parameters)).replace("Ellipsis", "...")
    call = textwrap.fill(owner + function.__name__ + signature, 88, subsequent_indent="    ")
    text, prompt, example = (inspect.getdoc(function) or "").partition("\n\n>>>")
    result = inspect.signature(function).return_annotation
    if inspect.isclass(result) and result.__module__.startswith("gfmdask") and result is not Store:
        text += "\n\n| in the result | type | meaning |\n|---|---|---|\n" + "\n".join(
            _fields(result)
        )
    if prompt and "getfixture" not in example:  # One that needs a test's store is no use here.
        text += f"\n\n```pycon\n>>>{example}\n```"
    return f"\n### `{heading}`\n\n```text\n{call}\n```\n\n{text}"


def _fields(result: type) -> Iterator[str]:
    """Python does not keep a field's docstring, so it is read from the source."""
    statements = ast.parse(inspect.getsource(result)).body[0].body
    for field, after in itertools.pairwise([*statements, None]):
        if isinstance(field, ast.AnnAssign):
            meaning = after.value.value if isinstance(after, ast.Expr) else ""
            yield table_row(f"`{field.target.id}`", f"`{ast.unparse(field.annotation)}`", meaning)


def _shown(default: Any) -> Any:
    return ... if inspect.isfunction(default) else default  # Its repr holds an address.


def commands() -> Iterator[str]:
    group = click.Context(main)
    for name in main.list_commands(group):
        command = main.get_command(group, name)
        context = click.Context(command)
        usage = " ".join(command.collect_usage_pieces(context))
        yield f"\n## `{name}`\n\n```text\ngfmdask {name} {usage}\n```"
        yield "\n" + inspect.cleandoc(command.help).replace("<", "&lt;")
        yield "\n| option | effect |\n|---|---|"
        for option in command.params:
            if isinstance(option, click.Option):
                flag, effect = option.get_help_record(context)
                yield table_row(f"`{flag}`", effect)


def table_row(*cells: str) -> str:
    return "| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in cells) + " |"
