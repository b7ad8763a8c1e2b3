"""The settings, as the kernels take them."""

from typing import NamedTuple

SOLVERS = ("fast", "paper", "paper-squared", "em")
FAST, PAPER, PAPER_SQUARED, EM = range(len(SOLVERS))


class Options(NamedTuple):
    components: int
    penalty: float
    offset: float
    price: float
    target_db: float
    solver: int
    """An index into `SOLVERS`."""
    even_start: bool
    iterations: int
    tolerance: float
