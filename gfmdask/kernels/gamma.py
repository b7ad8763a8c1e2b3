"""Special functions of the generalized gamma distribution (GΓD), callable from kernels.

With m = mean log|x| and the spread s = log mean|x|^γ − γm, the best η for a given γ depends on
s alone, the best β is η / mean|x|^γ, and the log-likelihood a sample is log(γ/2) − m + G(s).
"""

import math

from gfmdask.kernels.jit import kernel

SERIES_FROM = 10.0  # From here up, the asymptotic series are good to 13 digits.
LEAST_SPREAD = 1e-12  # Constant data has a spread of 0, and no best η.


@kernel()
def digamma(x: float) -> float:
    """ψ(x), for x > 0.

    >>> round(digamma(1.0), 6)
    -0.577216
    """
    return math.log(x) - spread_of(x)


@kernel()
def trigamma(x: float) -> float:
    """ψ′(x), for x > 0.

    >>> round(trigamma(1.0), 6)
    1.644934
    """
    total = 0.0
    while x < SERIES_FROM:
        total += 1 / (x * x)
        x += 1
    r = 1 / (x * x)
    series = 1 / 6 - r * (1 / 30 - r * (1 / 42 - r * (1 / 30 - r * 5 / 66)))
    return total + 1 / x + r / 2 + r / x * series


@kernel()
def spread_of(eta: float) -> float:
    """log η − ψ(η): the spread for which `eta` is best. It keeps its digits for a large η."""
    total, x = 0.0, eta
    while x < SERIES_FROM:
        total += 1 / x
        x += 1
    r = 1 / (x * x)
    series = 1 / 12 - r * (1 / 120 - r * (1 / 252 - r * (1 / 240 - r / 132)))
    return total + math.log(eta / x) + 0.5 / x + r * series


@kernel()
def best_eta(spread: float) -> float:
    """The η that solves log η − ψ(η) = `spread`. Where η is capped, take the lesser of the two.

    >>> round(best_eta(spread_of(2.5)), 9)
    2.5
    """
    s = max(spread, LEAST_SPREAD)
    eta = (3 - s + math.sqrt((s - 3) ** 2 + 24 * s)) / (12 * s)  # Within 1.5 %.
    for _ in range(3):  # Newton's steps in 1/η, in which the equation is nearly linear.
        eta = 1 / (1 / eta + (spread_of(eta) - s) / (eta - eta * eta * trigamma(eta)))
    return eta


@kernel()
def profile(spread: float, eta: float) -> float:
    """η log η − log Γ(η) − η − ηs. At `best_eta(spread)`, capped or not, this is G(s).

    >>> profile(0.5, 1.0)
    -1.5
    """
    return eta * (math.log(eta) - 1 - spread) - math.lgamma(eta)
