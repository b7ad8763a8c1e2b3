"""Corpus and store on S3, against real servers on loopback."""

import functools
import logging
import shutil
import socket
import subprocess
import sys
import time
from unittest.mock import Mock

import fsspec
import numpy as np
import pytest
import s3fs

import gfmdask
from benchmarks.ports import free_ports
from gfmdask.errors import GfmdaskError, StoreError
from gfmdask.io.audio import digest, keep_open
from gfmdask.io.corpus import list_corpus
from gfmdask.io.store import lock
from gfmdask.io.store.objects import Objects
from gfmdask.io.store.writer import claimed
from gfmdask.results.overview import overview
from tests.media import pack, written
from tests.stores import results, write_take, write_takes

SECRET = "dummy-secret-for-the-mock"
FEW = {"tracks": False, "tiers": ["phones"]}  # Every array costs requests, and moto is slow.


def moto(port, folder):
    return [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]


def seaweedfs(port, folder):
    weed = shutil.which("weed") or pytest.skip("SeaweedFS is not installed")
    names = [
        f"{part}.port{kind}"
        for part in ("master", "volume", "filer", "s3")
        for kind in ("", ".grpc")
    ]
    ports = dict(zip(names, free_ports(len(names)), strict=True)) | {"s3.port": port}
    options = ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-volume.max=20"]
    options += [
        "-master.volumeSizeLimitMB=64",
        "-master.raftHashicorp",
        "-s3",
        "-s3.port.iceberg=0",
    ]
    return [weed, "server", f"-dir={folder}", *options, *(f"-{k}={v}" for k, v in ports.items())]


@pytest.fixture(scope="module", params=[moto, seaweedfs])
def s3(request, tmp_path_factory):
    (port,) = free_ports(1)
    command = request.param(port, tmp_path_factory.mktemp("s3"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AWS_ACCESS_KEY_ID", "dummy")
        patch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
        patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{port}")
        server = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        try:
            fsspec.get_filesystem_class("s3").clear_instance_cache()
            for _ in range(600):
                with socket.socket() as attempt:
                    if attempt.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.1)
            filesystem = fsspec.filesystem("s3")
            filesystem.mkdir("bucket")
            yield filesystem
        finally:
            server.kill()
            server.wait()


def test_a_store_on_s3_grows_like_a_local_one(s3, threads, tmp_path, caplog):
    caplog.set_level(logging.INFO)
    audio = write_takes(tmp_path / "audio", "ab")
    s3.put(f"{audio}/", "bucket/audio", recursive=True)
    gfmdask.run("s3://bucket/audio", "s3://bucket/store", client=threads, outputs=FEW)
    write_take(audio / "a.wav", 9)
    s3.put(str(audio / "a.wav"), "bucket/audio/a.wav")
    change = {"client": threads, "gfm": {"components": 9}, "overwrite": True}
    gfmdask.run("s3://bucket/audio", "s3://bucket/store", **change)
    gfmdask.run(audio, tmp_path / "local", outputs=FEW, **change)
    np.testing.assert_equal(results("s3://bucket/store"), results(tmp_path / "local"))
    assert overview("s3://bucket/store")["ok"] == 2
    remote, local = gfmdask.open("s3://bucket/store"), gfmdask.open(tmp_path / "local")
    assert remote["a"].equals(local["a"])
    assert remote.query("FROM segments ORDER BY ALL").equals(
        local.query("FROM segments ORDER BY ALL")
    )
    assert gfmdask.export("s3://bucket/store", tmp_path / "a.csv").recordings == 2
    assert gfmdask.plot_recording("s3://bucket/store", "a").axes[0].get_ylabel() == "waveform"
    stored = s3.cat(s3.find("bucket/store")).values()
    assert SECRET.encode() not in b"".join([*stored, caplog.text.encode()])


def test_a_prefix_that_is_not_a_store_is_refused(s3, corpus, threads):
    s3.pipe("bucket/theirs/deep/notes.txt", b"mine")
    with pytest.raises(StoreError, match="not a gfmdask store"):
        gfmdask.run(corpus, "s3://bucket/theirs", client=threads)
    assert s3.find("bucket/theirs") == ["bucket/theirs/deep/notes.txt"]


def test_credentials_in_a_url_are_refused_and_not_repeated(s3, corpus, threads):
    with pytest.raises(GfmdaskError) as refusal:
        gfmdask.run(corpus, f"s3://dummy:{SECRET}@bucket/store", client=threads)
    assert SECRET not in str(refusal.value)


def test_a_lease_holds_while_renewed_and_then_runs_out(s3, monkeypatch):
    assert lock.LEASE_SECONDS < 60
    monkeypatch.setattr(lock, "RENEW_SECONDS", 0.1)
    url = "s3://bucket/leased"
    with claimed(url), pytest.raises(StoreError, match="busy"), claimed(url):
        pass
    monkeypatch.setattr(lock, "LEASE_SECONDS", 0.3)
    Objects(url).write(f"{lock.LEASES}/1", b"left by a killed run")
    with claimed(url) as store:
        store.objects.write(f"{lock.LEASES}/3", b"a later run took over")
        time.sleep(1)
        with pytest.raises(StoreError, match="another took over"):
            store.commit()


@pytest.mark.parametrize("kind", ["tar", "tar.gz", "zip", "parquet"])
def test_shards_on_s3_are_read_in_a_few_requests(s3, tmp_path, monkeypatch, kind):
    noise = np.random.default_rng(0).normal(0, 0.1, (2, 30, 4000))
    for number, clips in enumerate(noise):
        files = {f"{number}-{at}.wav": written(clip) for at, clip in enumerate(clips)}
        s3.put(str(pack(tmp_path / f"{number}.{kind}", files)), f"bucket/shards/{number}.{kind}")
    monkeypatch.setattr("gfmdask.io.corpus.files._REMOTE_BLOCK", 100_000)
    entries = list_corpus(f"s3://bucket/shards/{{0..1}}.{kind}")
    fetch = Mock(side_effect=s3fs.S3File._fetch_range)
    monkeypatch.setattr(s3fs.S3File, "_fetch_range", lambda *span: fetch(*span))
    with keep_open():
        digests = list(map(digest, entries))
    assert digests == list(map(digest, list_corpus(tmp_path)))
    assert 0 < fetch.call_count < 16


def test_a_lease_never_has_the_number_of_an_earlier_one(s3):
    objects = Objects("s3://bucket/numbered")
    for number in "123":
        with claimed(objects.url):
            assert objects.names(lock.LEASES) == [number]


def test_where_deleting_is_denied_a_store_grows_and_refuses_to_lose_track(
    s3, threads, tmp_path, monkeypatch
):
    async def ignore(*_, **__):
        """As s3fs treats the keys that a bulk delete was denied."""
        return []

    monkeypatch.setattr(type(s3), "_bulk_delete", ignore)
    audio, store = write_takes(tmp_path / "audio", "a"), "s3://bucket/append-only"
    run = functools.partial(gfmdask.run, audio, store, client=threads)
    run(outputs={"gfm": False, "tracks": False, "tiers": []})
    before = gfmdask.open(store)["a"].load()
    with pytest.raises(StoreError, match="cannot delete"):
        run(spectrogram={"hop": 0.02}, overwrite=True)
    write_take(audio / "b.wav", 1)
    assert run(spectrogram={"hop": 0.01}, overwrite=True).ok == 2
    assert gfmdask.open(store)["a"].equals(before)
