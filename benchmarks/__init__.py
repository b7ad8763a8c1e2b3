"""gfmdask beside its peers. `python -m benchmarks` prints every table in docs/benchmarks.md."""

import os

# Read as each library loads, so they are set before any does.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[variable] = "1"
