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
    window_precision: float
    """That of a steady sinusoid's peak, or 0 if no component is to be held at a strong peak."""
    low_band: float
    """The x up to which a voice's low harmonics lie."""
