"""Users' own stages."""

import csv
import functools
import os
import sys

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

import gfmdask
from gfmdask.cli.main import main
from gfmdask.errors import ConflictError, SettingsError
from tests.stores import open_tree, write_take, write_takes

LEAN = {"spectrogram": False, "tiers": []}
MODULE = '''
import os
import gfmdask

def load():
    with open({log!r}, "a") as log:
        print(os.getpid(), file=log)
    return 2

def scaled(value, by):
    return value * by

@gfmdask.stage("measure", model=load, units="s")
def twice(duration, model, extra=0.0):
    """Twice the length."""
    return scaled(duration, model) + extra
'''


@gfmdask.stage("track", rate=8000, block=1)
def ceiling(samples, rate):
    assert rate == 8000
    return np.abs(samples[: len(samples) // 80 * 80]).reshape(-1, 80).max(axis=1)


@gfmdask.stage("tier", columns={"height": float, "word": str})
def crests(ceiling, duration, least=0.0):
    yield 0.5, duration, '=a, "b"', np.nanmax(ceiling), "late"
    yield 0, 1, "early", least, None


@gfmdask.stage("tier", points=True)
def middles(phones):
    return {"time": (phones.start + phones.end) / 2}


@pytest.fixture
def audio(tmp_path):
    return write_takes(tmp_path / "audio", "ab")


@pytest.fixture
def run(audio, threads, tmp_path):
    return functools.partial(gfmdask.run, audio, tmp_path / "store", client=threads)


def test_tracks_and_tiers_are_stored_queried_plotted_and_exported(audio, run, tmp_path):
    soundfile.write(audio / "c.wav", np.linspace(0, 1, 20_000), 8000, "FLOAT")
    view = gfmdask.open(run(stages=[crests, ceiling, middles], outputs=LEAN).store)
    assert view.tiers == ["phones", "crests", "middles"]
    expected = np.linspace(0, 1, 20_000, dtype="f")[79::80]
    np.testing.assert_array_equal(view.tracks("c").ceiling, [*expected, np.nan])
    assert view.query("SELECT max(ceiling) AS top FROM ceiling WHERE recording = 'c'").top[0] == 1
    found = view.segments("c", tier="crests")[["start", "end", "label", "height", "word"]]
    assert found.values.tolist() == [[0, 1, "early", 0, ""], [0.5, 2.5, '=a, "b"', 1, "late"]]
    assert view.query("SELECT count(height) AS n FROM segments").n[0] == 6
    points, phones = (view.segments("a", tier=tier) for tier in ("middles", "phones"))
    assert points.end.tolist() == pytest.approx((phones.start + phones.duration / 2).tolist())
    gfmdask.export(view, tmp_path / "rows.csv", tiers="crests", recordings="c")
    with (tmp_path / "rows.csv").open() as file:
        assert [row["label"] for row in csv.DictReader(file)] == ["early", '\'=a, "b"']
    assert gfmdask.plot_recording(view, "c").axes


def test_a_module_runs_on_a_cluster_and_loads_its_model_once_a_worker(
    audio, borrowed_cluster, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr("gfmdask.pipeline.planning.placement.PARTITION_FRAMES", 100)
    write_takes(audio, "cdef")
    (tmp_path / "mine.py").write_text(MODULE.format(log=str(tmp_path / "loads")))
    command = ["run", "audio", "store", "--no-spectrogram", "--tiers", "", "--stage", "mine:twice"]
    assert CliRunner().invoke(main, [*command, "--set", "twice.extra=1"]).exit_code == 0
    assert gfmdask.open("store").recordings.twice.tolist() == [4] * 6
    assert open_tree("store")["recordings"].twice.attrs == {
        "units": "s",
        "description": "Twice the length.",
    }
    loads = (tmp_path / "loads").read_text().split()
    assert len(loads) == len(set(loads) - {str(os.getpid())})


def test_a_new_version_redoes_it_and_its_readers_and_a_setting_needs_overwrite(run):
    def version(number):
        return gfmdask.stage("track", version=number, name="ceiling")(
            lambda duration: np.full(round(100 * duration), number)
        )

    view = gfmdask.open(run(stages=[version(1), crests], outputs=LEAN).store)
    assert run(stages=[version(1), crests]).analysed_seconds == 0
    assert run(stages=[version(2), crests]).stage_seconds == {"ceiling": 3, "crests": 3}
    assert view.segments(tier="crests").height.max() == 2
    with pytest.raises(ConflictError, match=r"crests.least is 0.0 there and 5.0 here"):
        run(stages=crests, crests={"least": 5})
    assert run(stages=crests, crests={"least": 5}, overwrite=True).stage_seconds == {"crests": 3}
    assert run(stages=crests).analysed_seconds == 0


def test_its_results_stay_without_its_code_and_new_recordings_wait_for_it(audio, run):
    view = gfmdask.open(run(stages=[ceiling, crests], outputs=LEAN).store)
    write_take(audio / "c.wav", 5)
    summary = run()
    assert (summary.ok, summary.lacking) == (3, {"ceiling": 1, "crests": 1})
    assert set(view.segments().recording) == {"a", "b"}
    assert run(stages=[ceiling, crests]).stage_seconds == {"ceiling": 1.5, "crests": 1.5}
    assert set(view.segments().recording) == {"a", "b", "c"}


@pytest.mark.parametrize(
    ("gives", "answer", "reason"),
    [
        ("track", lambda: np.zeros(3), "a value for every 10 ms"),
        ("tier", lambda: [(2, 1, "a")], "end not before its start"),
        ("tier", lambda: [(0, 1, "a", 7)], "must hold start, end, label"),
        ("measure", lambda: open("/nowhere"), "FileNotFoundError"),  # noqa: SIM115
        ("measure", lambda: sys.exit(1), "SystemExit"),
    ],
)
def test_a_wrong_answer_fails_that_stage_on_that_recording(run, gives, answer, reason):
    right = {"track": np.zeros(151), "tier": [], "measure": 1}[gives]
    odd = gfmdask.stage(gives, name="odd")(
        lambda recording: answer() if recording == "b" else right
    )
    summary = run(stages=odd, outputs=LEAN | {"tiers": ["phones"]})
    assert list(summary.failed) == ["b"]
    assert reason in summary.failed["b"]
    assert len(gfmdask.open(summary.store).segments("b", tier="phones")) > 1


def test_what_cannot_be_a_stage_is_refused_before_any_work(run, tmp_path):
    unknown = gfmdask.stage("measure", name="odd")(lambda smaples: 1)
    for stages in ("no_such_module:x", "os:getcwd", "nameless", len, unknown):
        with pytest.raises(SettingsError):
            run(stages=stages)
    with pytest.raises(SettingsError, match="uses the name 'speech'"):
        gfmdask.stage("tier", name="speech")(lambda samples: [])
    assert not (tmp_path / "store/zarr.json").exists()


def test_the_example_finds_overlapped_speech_in_meetings(data, threads, tmp_path):
    pytest.importorskip("onnxruntime")
    pytest.importorskip("huggingface_hub")
    meetings = [data / f"meetings/{name}.wav" for name in ("trn00", "trn08")]
    gfmdask.run(
        meetings, tmp_path / "store", client=threads, outputs=LEAN, stages="jobs.overlap:overlap"
    )
    times, found, true = np.arange(0, 30, 0.01), [], []
    for _, rows in gfmdask.open(tmp_path / "store").segments(tier="overlap").groupby("recording"):
        found.append(
            ((times >= rows.start.values[:, None]) & (times < rows.end.values[:, None])).any(0)
        )
    for path in meetings:
        start, length = np.loadtxt(path.with_suffix(".rttm"), usecols=(3, 4)).T[:, :, None]
        true.append(((times >= start) & (times < start + length)).sum(0) > 1)
    hits = np.logical_and(found, true).sum()
    assert hits / np.sum(found) > 0.8
    assert hits / np.sum(true) > 0.3
