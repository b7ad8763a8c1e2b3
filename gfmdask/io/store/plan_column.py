"""A column of `recordings`, whose values follow from the plan."""

from collections.abc import Callable
from typing import Any, NamedTuple

from gfmdask.analysis.schema import Variable
from gfmdask.io.store.plan import Recording


class PlanColumn(NamedTuple):
    variable: Variable
    value: Callable[[Recording], Any]
    changes: bool = False
    """Whether it changes as the jobs of a run end."""
    shut: Any = None
    """For a gate (see publish.py): the value that forbids reading a recording's results."""


def text_variable(name: str, description: str) -> Variable:
    return Variable(name, ("recording",), "T", "1", description)


def count_variable(name: str, description: str) -> Variable:
    return Variable(name, ("recording",), "int64", "1", description)
