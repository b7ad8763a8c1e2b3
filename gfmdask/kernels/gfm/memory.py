"""Working memory: one block, cut into rows once and used again for every frame.

Rows hold the leavings of earlier frames, so kernels mask whatever lies past their own counts.
"""

from typing import NamedTuple

import numpy as np
from numba import carray

from gfmdask.kernels.gfm.elementary import padded
from gfmdask.kernels.jit import kernel
from gfmdask.kernels.lanes import Pointer, advanced, pointer


class Arena(NamedTuple):
    start: Pointer
    used: Pointer
    """One counter. Laying out a workspace on an empty block tells how large the block must be."""


@kernel()
def floats(arena: Arena, count: int) -> Pointer:
    """A row with a spare vector at its end, so that a load may start at any of its elements."""
    row = advanced(arena.start, arena.used[0])
    arena.used[0] += padded(count) + padded(1)
    return row


@kernel()
def integers(arena: Arena, count: int) -> Pointer:
    return pointer(carray(floats(arena, count), 1).view(np.int32))
