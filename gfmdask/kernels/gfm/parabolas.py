"""Weighted least-squares parabolas a + b d + c d², sixteen at once."""

from gfmdask.kernels.jit import kernel
from gfmdask.kernels.lanes import Lanes, Pointer, load

Moments = tuple[Lanes, Lanes, Lanes, Lanes, Lanes]
Factors = tuple[Lanes, Lanes, Lanes, Lanes, Lanes, Lanes]


@kernel(inline=True)
def five_rows(sums: Pointer, stride: int, k: int) -> Moments:
    """The 16 columns from k on, in five consecutive rows."""
    m0, m1, m2 = load(sums, k), load(sums, stride + k), load(sums, 2 * stride + k)
    return m0, m1, m2, load(sums, 3 * stride + k), load(sums, 4 * stride + k)


@kernel(inline=True)
def factorise(moments: Moments, ridge: Lanes, reach: Lanes, held: Lanes) -> Factors:
    """L D Lᵀ of the normal matrix of the moments Σ w dᵐ: D's inverse, then L's three entries.

    The diagonal is raised a little, so that fewer than three points will do: as if by a point of
    weight `ridge` at d² = `reach`. Where `held` is 1, a and b stay 0 and c is fitted alone.
    """
    m0, m1, m2, m3, m4 = moments
    inverse0 = (1.0 - held) / (m0 + ridge)
    l10, l20 = m1 * inverse0, m2 * inverse0
    inverse1 = (1.0 - held) / (m2 * (1 + 2e-6) + ridge * reach - l10 * m1)
    cross = m3 - l20 * m1
    l21 = cross * inverse1
    inverse2 = 1.0 / (m4 * (1 + 4e-6) + ridge * reach * reach - l20 * m2 - l21 * cross)
    return inverse0, inverse1, inverse2, l10, l20, l21


@kernel(inline=True)
def project(factors: Factors, r0: Lanes, r1: Lanes, r2: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """The sums Σ w y dᵐ, turned into sums over orthogonal polynomials."""
    _, _, _, l10, l20, l21 = factors
    z1 = r1 - l10 * r0
    return r0, z1, r2 - l20 * r0 - l21 * z1


@kernel(inline=True)
def complete(factors: Factors, z0: Lanes, z1: Lanes, c: Lanes) -> tuple[Lanes, Lanes]:
    """The best a and b for a given c. The best c is z2 × factors[2]."""
    inverse0, inverse1, _, l10, l20, l21 = factors
    b = z1 * inverse1 - l21 * c
    return z0 * inverse0 - l10 * b - l20 * c, b
