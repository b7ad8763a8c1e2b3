import importlib
import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public test data, with its scoring tools in `../tools`."""
    if not os.environ.get("GFMDASK_DATA"):
        pytest.skip("GFMDASK_DATA is not set")
    return Path(os.environ["GFMDASK_DATA"]).resolve()


@pytest.fixture(scope="session")
def common(data):
    """`tool(name)` and `mixes(seed)`, as the benchmarks use them."""
    return importlib.import_module("benchmarks.common")
