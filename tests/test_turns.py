"""The parts of the tiers `speakers` and `utterances`, on made-up embeddings and levels."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gfmdask.analysis.features.stream import Features
from gfmdask.analysis.speakers import steps
from gfmdask.analysis.speakers.channels import talking_channels
from gfmdask.analysis.speakers.clustering import find_voices, share_out
from gfmdask.analysis.speakers.embedding import Snippets
from gfmdask.analysis.speakers.scoring import Turns, count_speakers
from gfmdask.analysis.speakers.utterances import find_utterances
from gfmdask.kernels.speakers.clusters import best_path
from gfmdask.settings.speakers import UtteranceSettings


def talk(speakers, turns, seed=0):
    """Snippets of a quarter of a second in turns of 3 s, and who says each."""
    rng = np.random.default_rng(seed)
    who = (np.arange(turns) % speakers).repeat(12)
    vectors = rng.standard_normal((speakers, 64))[who] + rng.standard_normal((len(who), 64))
    vectors *= 0.25 / np.linalg.norm(vectors, axis=1, keepdims=True)
    return Snippets(vectors.astype(np.float32), np.full(len(who), 0.25), np.zeros(len(who))), who


def share_right(found, truth):
    return sum(np.bincount(truth[found == each]).max() for each in set(found)) / len(truth)


@pytest.mark.parametrize(("speakers", "turns"), [(1, 1), (1, 300), (2, 4), (5, 20), (30, 1500)])
def test_voices_are_counted_and_told_apart(speakers, turns):
    snippets, who = talk(speakers, turns)
    found = find_voices(snippets)
    assert found.max() + 1 == speakers
    assert share_right(found, who) > 0.99


def test_repeating_a_talk_adds_no_speaker():
    snippets = Snippets(*(np.concatenate([each] * 60) for each in talk(2, 10)[0]))
    assert find_voices(snippets).max() + 1 == 2


@pytest.mark.parametrize("count", [1, 2, 3, 7])
def test_a_given_count_is_kept(count):
    assert len(set(find_voices(talk(3, 12)[0], count=count))) == count


def test_an_extra_speaker_goes_to_the_channel_that_has_two():
    voices = share_out([talk(1, 6)[0], talk(2, 6, seed=1)[0]], 3)
    assert [each.max() + 1 for each in voices] == [1, 2]


@given(st.integers(0, 1000))
def test_the_path_is_the_best_of_all(seed):
    rng = np.random.default_rng(seed)
    rows, voices = (rng.standard_normal((count, 4)).astype(np.float32) for count in (5, 3))
    costs, paths = 2 * rng.random(5), np.array(list(np.ndindex(*[3] * 5)))
    merits = (rows @ voices.T)[range(5), paths].sum(axis=1) - (np.diff(paths) != 0) @ costs[1:]
    assert best_path(rows, voices, costs).tolist() == paths[merits.argmax()].tolist()


def microphones(mixing):
    """The levels of two talkers who overlap for 0.8 s in every 8, and when each talks."""
    rng, phase = np.random.default_rng(0), np.arange(2000) % 200
    talking = np.array([phase < 90, (phase >= 70) & (phase < 170)])
    power = talking * 10 ** (-2 + 0.4 * rng.standard_normal(talking.shape))
    return 10 * np.log10(power.T @ np.array(mixing) + 1e-7), talking


@pytest.mark.parametrize(
    "mixing",
    [[[1, 0], [0, 1]], [[1, 0.05], [0.05, 1]], [[1, 0.0005], [0.05, 0.01]], [[1, 0, 0], [0, 1, 0]]],
)
def test_talkers_are_found_whatever_the_gain_and_bleed(mixing):
    levels, talking = microphones(mixing)
    found = talking_channels(levels, talking.any(axis=0))
    assert list(found) == [0, 1]
    assert (np.array(list(found.values())) == talking).mean() > 0.98


@pytest.mark.parametrize("mixing", [[[1, 0.2], [1, 0.2]], [[1, 0.6], [0.6, 1]], [[1, 0], [1, 0]]])
def test_ordinary_stereo_has_no_talkers(mixing):
    levels, talking = microphones(mixing)
    assert talking_channels(levels, talking.any(axis=0)) == {}


def test_a_voice_in_the_middle_means_that_channels_are_not_talkers():
    sides, middle = microphones([[1, 0], [0, 1]]), microphones([[1, 1], [1, 1]])
    speech = np.tile(sides[1].any(axis=0), 2)
    assert talking_channels(np.concatenate([sides[0], middle[0]]), speech) == {}


def utterances(turns, quiet=(), duration=100.0, **options):
    level = np.full(int(duration * 100) + 1, 1e-3)
    for value, spans in ((1, [turn[:2] for turn in turns]), (1e-3, quiet)):
        level[steps.marked(np.round(np.reshape(spans, (-1, 2)) * 100).astype(int), len(level))] = (
            value
        )
    start, end, label = (np.array([turn[i] for turn in turns]) for i in range(3))
    rows = {"start": start, "end": end, "label": label, "channel": np.zeros(len(turns), np.int8)}
    features = Features({"level": level}, duration, 16_000)
    found = find_utterances(features, rows, UtteranceSettings(**options))
    return list(zip(*(found[name].tolist() for name in ("start", "end", "label")), strict=True))


def test_utterances_join_short_pauses_but_not_other_speakers():
    turns = [(0.1, 2, "S1"), (2.8, 4, "S1"), (4.1, 4.4, "S2"), (4.4, 7, "S1"), (9, 10, "S1")]
    assert utterances(turns) == [(0, 4.05, "S1"), (4.4, 7.15, "S1"), (8.85, 10.15, "S1")]


def test_a_long_turn_is_cut_in_its_best_pause():
    first, second = utterances([(1, 45, "S1")], quiet=[(10, 10.2), (20, 20.5), (28, 28.25)])
    assert 20 < first[1] <= second[0] < 20.5


def test_a_turn_with_no_pause_is_cut_in_its_deepest_dip():
    first, second = utterances([(1, 45, "S1")], quiet=[(17, 17.1)])
    assert 17 <= first[1] == second[0] <= 17.1


@given(
    st.lists(st.tuples(st.floats(0, 2), st.floats(0.04, 15), st.booleans()), max_size=5),
    st.floats(0, 0.59),
    st.floats(1, 10),
)
def test_utterances_keep_their_limits(lengths, shortest, longest):
    edges = np.cumsum([each[:2] for each in lengths]).reshape(-1, 2).round(3)
    turns = [(*span, f"S{each[2] + 1}") for span, each in zip(edges, lengths, strict=True)]
    found = utterances(turns, shortest=shortest, longest=longest)
    assert all(shortest <= end - start <= longest for start, end, _ in found)
    assert (np.diff([0, *(time for each in found for time in each[:2]), 100]) >= 0).all()
    for start, end, label in turns:
        kept = sum(max(0, min(end, b) - max(start, a)) for a, b, who in found if who == label)
        assert kept > end - start - shortest - 1e-4


TURNS = st.lists(
    st.tuples(st.integers(0, 40), st.integers(1, 15), st.sampled_from("abc")), max_size=7
)


@given(TURNS, TURNS, st.integers(0, 10), st.integers(20, 60))
def test_the_diarization_error_is_pyannotes(reference, found, start, end):
    metrics = pytest.importorskip("pyannote.metrics.diarization")
    from pyannote.core import Annotation, Segment, Timeline

    ours, theirs = [], []
    for turns in (reference, found):
        spans = np.array([(at, at + length) for at, length, _ in turns], float).reshape(-1, 2)
        ours.append(Turns(spans, [who for *_, who in turns]))
        theirs.append(Annotation())
        for track, (span, who) in enumerate(zip(*ours[-1], strict=True)):
            theirs[-1][Segment(*span), track] = who
    counts = count_speakers(*ours, np.array([[start, end]], float))
    parts = metrics.DiarizationErrorRate()(
        *theirs, uem=Timeline([Segment(start, end)]), detailed=True
    )
    expected = [parts[name] for name in ("total", "missed detection", "false alarm", "confusion")]
    assert [counts.speech, counts.missed, counts.false, counts.confused] == pytest.approx(expected)
