"""Show a section's settings as the keywords of a function that takes them as `**options`."""

import inspect
import textwrap
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from pydantic.fields import FieldInfo

Function = TypeVar("Function", bound=Callable[..., Any])


def with_keywords(fields: Mapping[str, FieldInfo]) -> Callable[[Function], Function]:
    """Put `fields` in a function's signature and docstring, which `help` and the manual show.

    So each default and description is written once, in its section. The function is not wrapped,
    and still checks its options itself.
    """

    def describe(function: Function) -> Function:
        signature = inspect.signature(function)
        own = [each for each in signature.parameters.values() if each.kind != each.VAR_KEYWORD]
        keywords = [_keyword(name, field) for name, field in fields.items()]
        function.__dict__["__signature__"] = signature.replace(parameters=own + keywords)
        text, prompt, example = (inspect.getdoc(function) or "").partition("\n\n>>>")
        meanings = "\n".join(_meaning(name, field) for name, field in fields.items())
        function.__doc__ = f"{text}\n\n{meanings}{prompt}{example}"
        return function

    return describe


def _keyword(name: str, field: FieldInfo) -> inspect.Parameter:
    kind = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, kind, default=field.default, annotation=field.annotation)


def _meaning(name: str, field: FieldInfo) -> str:
    return textwrap.fill(f"- `{name}`: {field.description}", 96, subsequent_indent="  ")
