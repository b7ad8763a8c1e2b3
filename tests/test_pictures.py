"""`plot` and `report`."""

import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import soundfile
from PIL import Image

import gfmdask
from benchmarks.made_up import made_up_store
from gfmdask.results.plots import pooling
from gfmdask.results.report import statistics
from gfmdask.results.report.charts import chart
from tests.browser import chromium
from tests.reading import command

MARKUP = "<img src=x onerror=\"document.title='hacked'\">&amp; $x^$ 名"
BROKEN = "</td><script>document.title='hacked'</script>"


@pytest.fixture(scope="module")
def odd(tmp_path_factory, client):
    """A store of clips at the edges of what is allowed, with markup in its ids."""
    folder, rng = tmp_path_factory.mktemp("odd"), np.random.default_rng(0)
    clips = {MARKUP: rng.normal(0, 0.1, 8000), "silent": np.zeros(4000), "sample": [0.5]}
    clips["gone"] = clips["changed"] = clips["touched"] = clips[MARKUP][:2000]
    for number, samples in enumerate(clips.values()):
        soundfile.write(folder / f"{number}.wav", samples, 8000)
    (folder / "6.wav").write_text("<html>")
    paths = [f"{number}.wav" for number in range(7)]
    pd.DataFrame({"id": [*clips, BROKEN], "path": paths}).to_csv(folder / "all.csv", index=False)
    gfmdask.run(folder / "all.csv", folder / "<b>.zarr", client=client)
    by_id = dict(zip(clips, paths, strict=False))
    (folder / by_id["gone"]).unlink()
    soundfile.write(folder / by_id["changed"], -clips["changed"], 8000)
    shutil.copy(folder / by_id["touched"], folder / "copy").replace(folder / by_id["touched"])
    return folder / "<b>.zarr"


def panels(figure):
    return {axes.get_ylabel(): axes for axes in figure.axes}


def test_each_panel_shows_the_right_values_at_the_right_times(store, corpus):
    view, name, period = gfmdask.open(store), "high/take2", {"start": 2.0, "end": 5.0}
    tiers, reference = ["phones", "speech", "changes"], corpus / "reference.csv"
    figure = gfmdask.plot_recording(store, name, tiers=tiers, reference=reference, **period)
    waveform, spectrogram, curve, strips, _ = figure.axes
    samples = soundfile.read(corpus / f"{name}.wav")[0][32_000:80_000]
    outline = waveform.collections[0].get_paths()[0].vertices
    peak = 2 + samples.argmax() / 16_000, samples.max()
    assert outline[outline[:, 1].argmax()] == pytest.approx(peak, abs=0.002)
    (image,) = spectrogram.images
    left, right = image.get_extent()[:2]
    power = view.recording(name, start=left, end=right).power
    np.testing.assert_allclose(image.get_array(), 10 * np.log10(power.T), atol=1e-3)
    assert power.time[0] == pytest.approx(left + 0.005)
    boundaries = view.boundaries(name, tier="phones", **period)
    times, heights = curve.lines[1].get_data()
    np.testing.assert_allclose([times, heights**2], boundaries[["time", "glrt"]].T, rtol=0.01)
    assert [label.get_text() for label in strips.get_yticklabels()] == [
        f"{kind}{tier}" for tier in tiers for kind in ("", "ref. ")
    ]
    assert len(strips.collections[0].get_paths()) == len(boundaries) + 1


def test_a_frame_shows_its_spectrum_and_its_gaussians(store):
    frame = gfmdask.open(store)["low/take2"].sel(time=1.24)
    (axes,) = gfmdask.plot_frame(store, "low/take2", time=1.237).axes
    spectrum, total = axes.lines
    np.testing.assert_allclose(spectrum.get_ydata(), 10 * np.log10(frame.power), atol=1e-3)
    fitted = gfmdask.reconstruct(frame, total.get_xdata() * 1000)
    np.testing.assert_allclose(total.get_ydata(), 10 * np.log10(fitted), atol=0.01)
    assert len(axes.collections[-1].get_paths()) == frame.n_components


def test_long_stretches_are_read_in_pieces_and_keep_their_peaks(monkeypatch):
    monkeypatch.setattr(pooling, "PIECE_VALUES", 5000)
    values, sizes = np.random.default_rng(0).random(pooling.COLUMNS * 30 + 7), []

    def read(start, stop):
        sizes.append(stop - start)
        return values[start:stop]

    pooled = pooling.pooled(read, range(7, len(values)))
    np.testing.assert_array_equal(pooled, values[7:].reshape(-1, 30).max(axis=1))
    assert max(sizes) <= 5000


def test_the_waveform_is_drawn_only_from_the_same_audio(odd, caplog):
    caplog.set_level("WARNING")  # A local cluster silences the handlers on Dask's logger, this too.
    for name, drawn in {"touched": True, "gone": False, "changed": False}.items():
        caplog.clear()
        shown = panels(gfmdask.plot_recording(odd, name))
        assert ("waveform" in shown, "No waveform" in caplog.text) == (drawn, not drawn)
        assert shown["kHz"].get_ylim() == (0, 4)
    with pytest.raises(gfmdask.GfmdaskError, match=r"wideband view needs .* has changed"):
        gfmdask.plot_recording(odd, "changed", wideband=True)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["silent", "sample"])
def test_odd_clips_are_drawn(odd, name, tmp_path):
    command("plot", odd, name, tmp_path / "b.png", "--wideband")
    command("plot", odd, name, tmp_path / "a.png", "--frame", 0)
    with Image.open(tmp_path / "a.png") as picture:
        assert picture.width > 1000


def test_a_store_with_only_segments_is_drawn(tmp_path):
    store = made_up_store(tmp_path / "s", ["a"], {"speech": 200_000})
    figure = gfmdask.plot_recording(store, "a", end=1e9)
    assert figure.axes[0].get_xlim() == (0, 20_000)
    assert len(figure.axes[0].collections[0].get_paths()) < 4 * pooling.COLUMNS
    assert gfmdask.plot_recording(store, "a", start=7).axes[0].get_xlim() == (7, 67)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["a.png", "--start", "99"], 1, "the audio lasts"),
        (["a.png", "--frame", "-1"], 1, "no frame at -1"),
        (["a.png", "--frame-only"], 2, "needs --frame"),
        (["a.png", "--reference", "other.csv"], 1, "no labels for it"),
        (["a.png", "--min-frequency", "8000"], 1, "nothing above 8000 Hz"),
        (["a.png", "--max-frequency", "0"], 1, "min < max"),
        (["a.png", "--tiers", "tones"], 1, "no tier 'tones'"),
        (["a.doc"], 2, "must end in .png"),
        (["mine.png"], 1, "--overwrite"),
    ],
)
def test_a_wrong_plot_is_explained(store, arguments, status, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.png").write_text("mine")
    (tmp_path / "other.csv").write_text("recording,tier,start,end,label\nother,phones,0,1,a\n")
    assert message in command("plot", store, "low/take1", *arguments, status=status).stderr
    assert sorted(each.name for each in tmp_path.iterdir()) == ["mine.png", "other.csv"]


def test_the_plot_command_loads_no_slow_library(store, tmp_path):
    arguments = "plot", store, "low/take1", tmp_path / "a.svg", "--frame", "1"
    program = sys.executable, "-X", "importtime", "-m", "gfmdask", *arguments
    lines = subprocess.run(program, capture_output=True, text=True, check=True).stderr.splitlines()
    loaded = {line.rpartition("|")[2].strip() for line in lines}
    assert "matplotlib" in loaded
    assert not loaded & {"pandas", "xarray", "dask", "scipy.signal", "scipy.stats"}


@pytest.mark.parametrize(
    ("values", "limits"),
    [
        (np.random.default_rng(0).lognormal(size=999), (1e-4, 1e6, "log")),
        (np.full(3, 2.5), (1e-4, 1e6, "log")),
        (np.array([0, 0, 0.0]), (0, 1)),
        (np.array([1, 2, 99.0]), (0, 40)),
        (np.array([1, 1, 1]), (0, 1, "whole")),
    ],
)
def test_distributions_agree_with_numpy(values, limits):
    distribution = statistics.Distribution("", "", *limits)
    for part in np.array_split(np.append(values, [np.nan, -1 if "whole" in limits else np.nan]), 4):
        distribution.add(part)
    assert distribution.mean == pytest.approx(values.mean())
    assert distribution.quantile(0.5) == pytest.approx(np.median(values), rel=0.01)
    drawn = chart(distribution)
    assert sum(bar.size for bar in drawn.bars) == len(values)
    assert len(drawn.ticks) >= 2


def test_the_report_works_offline_and_shows_markup_as_text(odd, tmp_path, monkeypatch):
    monkeypatch.setattr(statistics, "BATCH_ROWS", 40)
    command("report", odd, tmp_path / "a.html", "--samples", 1)
    view = gfmdask.open(odd)
    worst = max((float(view[name].error_db.max()), name) for name in view)
    with chromium() as browser:
        browser.get((tmp_path / "a.html").as_uri())

        def texts(selector):
            return [each.text for each in browser.find_elements("css selector", selector)]

        assert browser.title == "<b>.zarr: gfmdask report"
        assert texts("#totals b")[:3] == ["6", "1", "2.25 s"]
        assert texts("#failures code") == [BROKEN]
        assert "web page" in texts("#failures td")[0]
        assert MARKUP in texts("#fits code")
        assert texts("#fits td")[1] == f"{worst[0]:.2f}"
        assert len(texts("#distributions svg")) >= 6
        assert texts("script, [href^=http], [src]:not([src^='data:'])") == []
        widths = browser.execute_script("return [...document.images].map(i => i.naturalWidth)")
        assert len(widths) == 3
        assert min(widths) > 1000
        assert browser.get_log("browser") == []


def test_a_store_with_no_results_has_a_report(tmp_path):
    failures = {f"take{number}": "failed" for number in range(60)}
    store = made_up_store(tmp_path / "s", [], {"speech": 2}, later="pending", **failures)
    gfmdask.write_report(store, tmp_path / "a.html")
    page = (tmp_path / "a.html").read_text("utf-8")
    assert all(text in page for text in ("made up as failed", "and 10 more", "pending"))
    assert "nothing to export" in command("export", store, tmp_path / "a.csv", status=1).stderr
