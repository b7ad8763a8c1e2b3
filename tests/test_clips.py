"""Spans from a query, and the clips that are cut for them."""

from dataclasses import replace

import numpy as np
import pytest
import soundfile

import gfmdask
from gfmdask.errors import AudioError, InputError
from gfmdask.io.references import read_label_file, read_reference
from gfmdask.io.store.reader import StoreReader
from gfmdask.results.exports.clips import plan_clips, write_clips
from gfmdask.results.sound import Sound
from gfmdask.results.spans import queried_spans
from tests.media import entry_of, read, sweep, written

FORMS = {"a.wav": "PCM_16", "b.flac": "PCM_24", "c.wav": "FLOAT", "d.ogg": "VORBIS"}


@pytest.fixture(scope="module")
def noises(tmp_path_factory, client):
    """A store of stereo noise at 22,050 Hz in several forms, beside its folder `audio`."""
    folder = tmp_path_factory.mktemp("clips")
    (folder / "audio").mkdir()
    for seed, (name, kind) in enumerate(FORMS.items()):
        noise = np.random.default_rng(seed).normal(0, 2 if kind == "FLOAT" else 0.1, (44_100, 2))
        soundfile.write(folder / "audio" / name, noise, 22_050, kind)
    outputs = {"spectrogram": False, "gfm": False, "tiers": ["speech"]}
    gfmdask.run(folder / "audio", folder / "a.zarr", client=client, outputs=outputs)
    return folder / "a.zarr"


def clips_of(store, sql, rate=None):
    reader = StoreReader(store)
    return plan_clips(reader, queried_spans(reader, sql), rate)


@pytest.mark.parametrize("on_cluster", [False, True])
def test_clips_hold_the_sources_samples(noises, tmp_path, client, on_cluster):
    spans = (
        "(1.5, 9, 0), (0.2, 1.2, 2), (0.4, 0.6, 1), (-1, 0.4, 0), (0.4, 0.6, 1), (0.4, 0.6001, 1)"
    )
    sql = f'SELECT recording, t.* FROM recordings, (VALUES {spans}) t(start, "end", channel)'
    clips = clips_of(noises, sql)
    write_clips(clips, tmp_path, client if on_cluster else None)
    assert (len(clips), len(list(tmp_path.iterdir()))) == (24, 20)
    for clip in clips:
        (source,) = noises.parent.glob(f"audio/{clip.recording}.*")
        both = soundfile.read(source)[0][clip.first : clip.stop]
        samples, rate = soundfile.read(tmp_path / f"{clip.name}.wav")
        expected = both[:, clip.channel - 1] if clip.channel else both.mean(axis=1)
        assert rate == 22_050
        np.testing.assert_allclose(samples, expected, atol=1e-6)
    assert soundfile.info(tmp_path / "a_00000200-00001200_ch2.wav").subtype == "PCM_16"
    assert soundfile.info(tmp_path / "a_00001500-00002000.wav").frames == 11_025


def test_a_clip_at_another_rate_is_as_long_as_planned(noises, tmp_path):
    sql = "SELECT 'a' AS recording, 0.1 AS start, 0.1 + range / 77 AS \"end\" FROM range(9)"
    write_clips(clips := clips_of(noises, sql, 16_000), tmp_path)
    for clip in clips:
        info = soundfile.info(tmp_path / f"{clip.name}.wav")
        assert (info.frames, info.samplerate) == (clip.samples, 16_000)


def test_no_clip_is_cut_from_audio_that_has_changed(noises, tmp_path):
    clips = clips_of(noises, "SELECT * FROM segments WHERE recording = 'a'")
    path = noises.parent / "audio/a.wav"
    before = path.read_bytes()
    try:
        path.write_bytes(before[:-2] + b"\1\1")
        with pytest.raises(AudioError, match=r"'a'.*changed since the run"):
            write_clips(clips, tmp_path)
    finally:
        path.write_bytes(before)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("'a' AS recording, 0 AS start", "has no end"),
        ("'a' AS Recording, 0 AS Start, NULL AS End", "end is NULL"),
        ("'a' AS recording, 'x' AS start, 1 AS end", "start must be in seconds"),
        ("'a' AS recording, 1 AS start, 0.5 AS end", "no span of 'a'"),
        ("'a' AS recording, 3 AS start, 4 AS end", "no span of 'a'"),
        ("'z' AS recording, 0 AS start, 1 AS end", "no recording 'z'"),
        ("'a' AS recording, 0 AS start, 1 AS end, 3 AS channel", "no channel 3"),
    ],
)
def test_a_query_that_gives_no_spans_is_told_why(noises, row, cause):
    with pytest.raises(InputError, match=cause):
        clips_of(noises, f"SELECT {row}")


def test_clips_have_the_tiers_that_lie_in_them(store, corpus, tmp_path):
    sql = "SELECT * FROM segments WHERE tier = 'speech' AND label = 'speech'"
    done = gfmdask.export(store, tmp_path, format="clips", query=sql, recordings="low/take1")
    view, paths = gfmdask.open(store), sorted(tmp_path.glob("low/*.wav"))
    spans = view.segments("low/take1", tier="speech").query("label == 'speech'")
    whole, rate = soundfile.read(corpus / "low/take1.wav")
    assert done.segments == len(paths)
    for path, start, end in zip(paths, spans.start, spans.end, strict=True):
        assert np.array_equal(
            soundfile.read(path)[0], whole[round(start * rate) : round(end * rate)]
        )
        tiers = read_label_file(str(path.with_suffix(".TextGrid"))).tiers
        assert [tier.name for tier in tiers if "#" not in tier.name] == view.tiers
        phones = view.segments("low/take1", tier="phones", start=start, end=end)
        assert tiers[0].spans[:, 0] == pytest.approx((phones.start - start).clip(0), abs=1e-4)


def test_an_export_of_clips_goes_on_where_it_stopped(store, tmp_path, monkeypatch):
    options = {"format": "clips", "tiers": "speech"}
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):  # noqa: PT012
        patch.setattr("gfmdask.results.exports.annotated_clips.within", lambda *_: 1 / 0)
        gfmdask.export(store, tmp_path, **options)
    done = gfmdask.export(store, tmp_path, **options)
    assert done.kept == done.segments == len(list(tmp_path.rglob("*.TextGrid")))
    assert not list(tmp_path.rglob(".*"))
    with pytest.raises(InputError, match="exists"):
        gfmdask.export(store, tmp_path, **options)


@pytest.mark.parametrize("form", ["textgrid", "eaf", "audacity", "clips", "csv"])
def test_skip_existing_keeps_corrected_files_and_adds_the_rest(store, tmp_path, form):
    gfmdask.export(store, tmp_path, format=form, recordings="low/*", tiers="speech")
    corrected = [path for path in tmp_path.rglob("*") if path.is_file()]
    for path in corrected:
        path.write_text("corrected")
    done = gfmdask.export(store, tmp_path, format=form, tiers="speech", skip_existing=True)
    assert done.kept == len(corrected)
    assert {path.read_text() for path in corrected} == {"corrected"}
    assert bool(list(tmp_path.glob("high/*"))) == (form != "csv")


@pytest.mark.parametrize("form", ["csv", "textgrid", "eaf", "audacity", "rttm", "lhotse"])
def test_a_query_chooses_the_spans_of_any_format(store, tmp_path, form):
    values = "('low/take2', 1, 2, 'b'), ('high/take1', 0.5, 1, 'c'), ('low/take2', 0, 1.5, 'a')"
    sql = f'FROM (VALUES {values}) t(recording, start, "end", label)'
    assert gfmdask.export(store, tmp_path, format=form, query=sql).segments == 3
    tiers = read_reference(tmp_path, gfmdask.open(store).recordings).tiers.values()
    found = [(id_, *row[:2]) for t in tiers for id_ in t for row in t[id_].rows if row[2]]
    assert sorted(found) == [("high/take1", 0.5, 1), ("low/take2", 0, 1.5), ("low/take2", 1, 2)]
    empty = tmp_path / "empty/"
    assert not gfmdask.export(store, empty, format=form, query=f"{sql} WHERE false").segments


def test_no_clip_is_cut_at_the_times_of_an_older_decoding():
    entry = entry_of(written(sweep(), "OGG", "VORBIS"), "take.ogg")
    old = replace(read(entry)[1], version=1)
    assert len(next(Sound(entry, old).cut([(0, 100)]))) == 100
    with pytest.raises(AudioError, match="older gfmdask"):
        next(Sound(entry, replace(old, samples=old.samples - 1000)).cut([(0, 100)]))
