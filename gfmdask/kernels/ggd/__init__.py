"""Estimators of the generalized gamma distribution.

Each works on z, the logs of |x| with their mean m removed and divided by their deviation σ, so
that neither the scale of the data nor a power of it changes the problem. Then β|x|^γ is
exp(offset + tz), with t = γσ and offset = log β + γm. An estimator takes one row's z and the
highest t allowed, and gives (η, offset, t, converged).
"""
