import contextlib
import importlib
import os
import signal
from pathlib import Path

import pytest
from distributed import Client
from hypothesis import settings

import gfmdask
from gfmdask.io.synthetic import write_corpus
from gfmdask.pipeline.cluster.connection import local_cluster

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
# A shell starts background jobs with Ctrl-C ignored, which the tests that press it would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(items):
    """Whatever needs a cluster, a server or the public data is slow."""
    for item in items:
        examples = item.dtest.examples if hasattr(item, "dtest") else ()
        needs_store = any('getfixture("store")' in each.source for each in examples)
        if needs_store or {"client", "threads", "s3", "data"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)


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


@pytest.fixture(scope="session")
def client():
    with local_cluster(2) as client:
        yield client


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """The synthetic corpus. Tests share it, so they copy it to change it."""
    folder = tmp_path_factory.mktemp("shared") / "corpus"
    write_corpus(folder)
    return folder


@pytest.fixture(scope="session")
def store(corpus, client):
    """The store of `corpus`, with the manifest's column `speaker`. Tests only read it."""
    path = corpus.with_suffix(".zarr")
    gfmdask.run(corpus / "manifest.csv", path, client=client)
    return path


@pytest.fixture(scope="session")
def threads():
    """A cluster inside this process, whose workers see what a test patches."""
    addresses = {"protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    addresses["worker_dashboard_address"] = "127.0.0.1:0"
    shape = {"processes": False, "n_workers": 1, "threads_per_worker": 2, "memory_limit": 0}
    with Client(**shape, **addresses, set_as_default=False) as client:
        yield client


@pytest.fixture
def borrowed_cluster(client, monkeypatch):
    """A run in this process that would start a cluster gets the shared one."""
    lend = contextlib.nullcontext(client)
    monkeypatch.setattr("gfmdask.pipeline.cluster.connection.local_cluster", lambda workers: lend)
