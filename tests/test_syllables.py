"""The tier `syllables`."""

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import find_peaks

import gfmdask
from gfmdask.analysis.tiers import syllables


@pytest.fixture(scope="module")
def sentences(data):
    paths = sorted(data.glob("timit/dr3-falk0/*.wav"))
    return np.concatenate([soundfile.read(path)[0] for path in paths])


@given(st.lists(st.integers(1, 1000), unique=True, min_size=1, max_size=30), st.integers(0, 500))
def test_the_peaks_are_those_of_scipy(values, prominence):
    expected = find_peaks([0, *values, 0], prominence=prominence + 0.5)[0] - 1
    assert syllables._peaks(np.array(values, float), prominence + 0.5).tolist() == expected.tolist()


def test_it_finds_the_vowels_that_people_labelled(common):
    from benchmarks.syllables import is_held_out, scores

    f1, count_error = scores("timit", is_held_out)
    assert f1 > 0.945
    assert count_error < 0.06
    assert scores("voxangeles")[0] > 0.85


def test_syllables_are_in_order_and_hold_their_nuclei(sentences):
    found = gfmdask.segment(sentences, 16_000, tier="syllables")
    assert set(found.label.values) == {"syllable"}
    assert (np.diff(np.stack([found.start, found.nucleus, found.end], 1).ravel()) >= 0).all()
    assert (found.end > found.start).all()
    counts = [
        len(gfmdask.segment(sentences, 16_000, tier="syllables", sensitivity=each).start)
        for each in (0.2, 5)
    ]
    assert counts[0] < len(found.start) < counts[1]


def test_neither_blocks_nor_gain_change_them(sentences, monkeypatch):
    whole = gfmdask.segment(sentences, 16_000, tier="syllables")
    monkeypatch.setattr(syllables, "BLOCK", 700)
    assert gfmdask.segment(sentences / 64, 16_000, tier="syllables").equals(whole)


@pytest.mark.parametrize("samples", [np.zeros(16_000), np.ones(1), np.sin(np.arange(16_000) / 9)])
def test_there_are_none_without_speech(samples):
    assert not len(gfmdask.segment(samples, 16_000, tier="syllables").start)
