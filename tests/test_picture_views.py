"""What `plot` draws over the spectrogram, its other views, and tiers of every kind."""

import numpy as np
import pytest
import soundfile
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image
from scipy import signal

import gfmdask
from tests.reading import command

RATE = 44_100
LONG_NAME = "what the second transcriber heard, in broad IPA"


@gfmdask.stage("track")
def octaves(f0):
    return np.log2(f0 / 100)


@gfmdask.stage("tier", points=True)
def beats():
    return [(0.25, "one"), (0.75, "two")]


@gfmdask.stage("tier")
def nothing():
    return []


@pytest.fixture(scope="module")
def vowel(tmp_path_factory, threads):
    """The store of a second of pulses at 105 Hz, through three resonances."""
    folder = tmp_path_factory.mktemp("vowel")
    samples = 1.0 * (np.arange(RATE) % 420 == 0)
    for hertz in 600, 1400, 2600:
        samples = signal.lfilter([1], signal.iirpeak(hertz, hertz / 120, RATE)[1], samples)
    soundfile.write(folder / "a.wav", 0.5 * samples / abs(samples).max(), RATE, "FLOAT")
    outputs = {"tiers": ["phones"], "tracks": True}
    gfmdask.run(
        folder, folder / "s.zarr", outputs=outputs, stages=[octaves, beats, nothing], client=threads
    )
    return folder / "s.zarr"


def spectrogram_of(figure):
    return next(axes for axes in figure.axes if axes.get_ylabel() == "kHz")


def strips_of(figure):
    axes = next(axes for axes in figure.axes if axes.get_xlabel() == "Time (s)")
    return axes, [label.get_text() for label in axes.get_yticklabels()]


def test_tracks_are_drawn_at_their_own_times(vowel):
    tracks, figure = gfmdask.open(vowel).tracks("a"), gfmdask.plot_recording(vowel, "a", start=0.3)
    axes = spectrogram_of(figure)
    lines = {line.get_label(): line for line in (*axes.lines, *axes.child_axes[0].lines)}
    lines["octaves"] = figure.axes[2].lines[0]
    for name, unit in {"f0": 1, "f1": 1000, "f2": 1000, "f3": 1000, "octaves": 1}.items():
        times, values = lines[name].get_data()
        expected = tracks[name].sel(time=times, method="nearest", tolerance=1e-6)
        np.testing.assert_allclose(values * unit, expected, rtol=1e-6)
    assert np.nanmedian(lines["f0"].get_ydata()) == pytest.approx(105, rel=0.01)
    assert axes.child_axes[0].get_xlim() == axes.get_xlim() == (0.3, 1)
    bare = gfmdask.plot_recording(vowel, "a", tracks=False)
    assert not spectrogram_of(bare).lines
    assert len(bare.axes) == len(figure.axes) - 1


def test_a_wideband_view_shows_each_pulse_and_may_pass_the_analysis_rate(vowel):
    view = {"wideband": True, "start": 0.2, "end": 0.3, "max_frequency": 12_000}
    axes = spectrogram_of(gfmdask.plot_recording(vowel, "a", **view))
    (image,) = axes.images
    level, (left, right, low, high) = np.asarray(image.get_array()), image.get_extent()
    times = np.linspace(left, right, 2 * level.shape[1] + 1)[1::2]
    kilohertz = np.linspace(low, high, 2 * len(level) + 1)[1::2]
    high_up = level[kilohertz.searchsorted(5)]
    pulses = times[signal.find_peaks(high_up, height=high_up.max() - 10)[0]]
    np.testing.assert_allclose(pulses[-10:], np.arange(22, 32) / 105, atol=0.0005)
    formants = kilohertz[signal.find_peaks(level.mean(axis=1), prominence=3)[0]]
    np.testing.assert_allclose(formants[:3], [0.6, 1.4, 2.6], atol=0.05)
    assert axes.get_ylim() == (0, 12)
    assert spectrogram_of(gfmdask.plot_recording(vowel, "a", wideband=True)).get_ylim() == (0, 8)


def test_a_frequency_range_holds_for_the_spectrogram_and_the_frame(vowel):
    band = {"min_frequency": 1000, "max_frequency": 3000}
    figure = gfmdask.plot_recording(vowel, "a", frame_time=0.5, **band)
    axes, power = spectrogram_of(figure), gfmdask.open(vowel)["a"].power
    expected = 10 * np.log10(power.sel(frequency=slice(1000, 3000)).T)
    np.testing.assert_allclose(axes.images[0].get_array(), expected, atol=1e-3)
    assert axes.images[0].get_extent()[2:] == pytest.approx([1 - 1 / 64, 3 + 1 / 64])
    alone = gfmdask.plot_frame(vowel, "a", time=0.5, **band)
    assert axes.get_ylim() == figure.axes[-2].get_xlim() == alone.axes[0].get_xlim() == (1, 3)


@pytest.mark.parametrize("more", [["--wideband"], ["--frame-only"]])
def test_grey_has_no_colour(vowel, more, tmp_path):
    command("plot", vowel, "a", tmp_path / "a.png", "--grey", "--frame", 0.5, *more)
    with Image.open(tmp_path / "a.png") as picture:
        pixels = np.asarray(picture.convert("RGB"))
    assert np.ptp(pixels, axis=2).max() == 0
    assert np.ptp(pixels) > 200


def test_tiers_keep_their_order_names_points_and_overlaps(vowel, tmp_path):
    rows = [f'"{LONG_NAME}",0,1,ah', "phones,0,1,a", "tones,0.4,0.4,H*", "tones,0.9,0.9,L%"]
    rows += ["talk,0,0.6,A", "talk,0.5,1,B"]
    (tmp_path / "r.csv").write_text("recording,tier,start,end,label\na," + "\na,".join(rows))
    tiers = ["nothing", "beats", "phones"]
    figure = gfmdask.plot_recording(vowel, "a", tiers=tiers, reference=tmp_path / "r.csv")
    axes, names = strips_of(figure)
    references = [f"ref. {name}" for name in (LONG_NAME, "phones", "tones", "talk")]
    assert names == [*tiers, *references, ""]
    places = {text.get_text(): text.get_position() for text in axes.texts}
    expected = {"one": (0.25, 1), "two": (0.75, 1), "H*": (0.4, 5), "L%": (0.9, 5), "B": (0.75, 7)}
    assert {label: places[label] for label in expected} == expected
    tones = [set(path.vertices[:, 0]) for path in axes.collections[5].get_paths()]
    assert tones == [{0.4}, {0.9}]
    FigureCanvasAgg(figure).draw()
    assert min(label.get_window_extent().x0 for label in axes.get_yticklabels()) > 0


def test_tracks_are_drawn_without_a_spectrogram(vowel, threads, tmp_path):
    outputs = {"tiers": [], "spectrogram": False, "tracks": True}
    gfmdask.run(vowel.with_name("a.wav"), tmp_path / "s.zarr", outputs=outputs, client=threads)
    axes = spectrogram_of(gfmdask.plot_recording(tmp_path / "s.zarr", "a"))
    assert (len(axes.images), len(axes.lines), axes.get_ylim()) == (0, 3, (0, 5))
