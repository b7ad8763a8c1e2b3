"""Tell whether channels carry different talkers, and when each one talks. Levels are in dB."""

import itertools
from typing import NamedTuple

import numpy as np

from gfmdask.analysis.speakers.steps import bridged, marked, nearest, runs

DEEPEST = 70.0  # Digital silence is a background this far under the loudest step.
AUDIBLE = 8.0  # A voice is at least this far above its channel's background.
STRONG = 18.0  # Channels are compared where one is within this of its loudest.
# One channel's lead over another while its own talker speaks, plus the other's lead in return.
# Gains cancel in that sum. Ordinary stereo has less.
SEPARATE = 10.0
# A voice that two channels share keeps their difference within this from step to step. If more
# than this share of the speech is so, the channels are not the talkers.
STEADY, MOST_SHARED = 1.0, 0.06
MIDWAY = 1 / 6  # Of the range of that difference, on each side of its middle.
OVER_BLEED = 8.0  # A talker who overlaps another is this far above the other's bleed.
LOUDEST_ECHO = 15.0  # A late echo, as on a telephone line, is at least this far under its source.
# Under a talker's usual level: what is surely no echo, the peak of a remark, and its edges.
NO_ECHO, FAINT, FAINTEST = 5.0, 14.0, 30.0

# The rest are in steps.
LEAST_TALK = 8  # In which a channel must lead, to have a talker.
ECHO = 9  # On each side, in which bleed may arrive.
SHORTEST_REMARK = 3
REACH = 8  # So far from a talker, speech that no channel claims is that talker's.


class Talkers(NamedTuple):
    """Channels, each as it is while its own talker speaks."""

    channels: np.ndarray
    usual: np.ndarray
    """Its level."""
    leads: np.ndarray
    """Over (channel, other channel), how much louder it is than the other."""


def talking_channels(levels: np.ndarray, speech: np.ndarray) -> dict[int, np.ndarray]:
    """For each channel with a talker of its own, the steps of `speech` in which that one talks.

    `levels` is over (step, channel). The result is empty unless there are two such channels.
    """
    if speech.sum() < 2 * LEAST_TALK:
        return {}
    pauses = levels[~speech]
    if len(pauses) > LEAST_TALK:
        background, clamour = np.quantile(pauses, [0.5, 0.85], axis=0)
    else:
        background = clamour = np.quantile(levels, 0.05, axis=0)
    background = np.maximum(background, levels.max() - DEEPEST)
    levels = np.maximum(levels, background)
    heard = (levels > background + AUDIBLE) & speech[:, None]
    strong = heard & (levels > np.maximum(_high(levels[speech]) - STRONG, clamour + AUDIBLE))
    if not (talkers := _talkers(levels, strong)):
        return {}
    remarks = _remarks(levels[:, talkers.channels], heard[:, talkers.channels], talkers)
    return dict(zip(talkers.channels.tolist(), _widened(remarks, speech), strict=True))


def _talkers(levels: np.ndarray, strong: np.ndarray) -> Talkers | None:
    """Leave out channels that seldom lead, or that echo another, until the rest are separate."""
    channels = np.flatnonzero(strong.sum(axis=0) >= LEAST_TALK)
    while len(channels) > 1:
        own, steps = levels[:, channels], np.flatnonzero(strong[:, channels].any(axis=1))
        leaders = _leaders(own[steps])
        talks = [own[steps[(leaders == i) & strong[steps, c]]] for i, c in enumerate(channels)]
        spare = np.argmin([len(each) for each in talks])
        if len(talks[spare]) >= LEAST_TALK:
            leads = np.array([np.median(each[:, [i]] - each, 0) for i, each in enumerate(talks)])
            apart = leads + leads.T
            close = np.flatnonzero((apart < SEPARATE).sum(axis=1) > 1)  # Each is close to itself.
            if not len(close):
                usual = np.array([np.median(each[:, i]) for i, each in enumerate(talks)])
                return None if _share_a_voice(talks) else Talkers(channels, usual, leads)
            spare = close[apart[close].sum(axis=1).argmin()]
        channels = np.delete(channels, spare)
    return None


def _high(values: np.ndarray) -> np.ndarray:
    """The top of each column, leaving out a few knocks."""
    place = max(0, len(values) - LEAST_TALK - len(values) // 1000)
    return np.partition(values, place, axis=0)[place]


def _leaders(levels: np.ndarray) -> np.ndarray:
    """For each step, the channel that stands out most as it does when its own talker speaks."""
    relative = levels - levels.mean(axis=1, keepdims=True)
    usual = _high(relative)
    for _ in range(3):
        leaders = (relative - usual).argmax(axis=1)
        for channel in np.unique(leaders):
            usual[channel] = np.median(relative[leaders == channel, channel])
    return leaders


def _share_a_voice(talks: list[np.ndarray]) -> bool:
    """Whether somebody sits between two channels, given the levels at which each one leads.

    Such a voice keeps their difference steady, and midway. An overlap does not keep it steady.
    """
    shared = 0
    for first, second in itertools.combinations(range(len(talks)), 2):
        differences = [talks[i][:, first] - talks[i][:, second] for i in (first, second)]
        high, low = np.quantile(differences[0], 0.85), np.quantile(differences[1], 0.15)
        for each in differences:
            midway = abs(each[1:] - (high + low) / 2) < MIDWAY * (high - low)
            shared += (midway & (abs(np.diff(each)) < STEADY)).sum()
    return shared > MOST_SHARED * sum(map(len, talks))


def _remarks(levels: np.ndarray, heard: np.ndarray, talkers: Talkers) -> list[np.ndarray]:
    """For each of the talkers' channels, the steps that bleed does not explain."""
    from scipy.ndimage import maximum_filter1d

    lingering, found = maximum_filter1d(levels, 2 * ECHO + 1, axis=0), []
    margins = np.minimum(OVER_BLEED, (talkers.leads + talkers.leads.T) / 2) - talkers.leads
    for channel, (level, usual) in enumerate(zip(levels.T, talkers.usual, strict=True)):
        others = np.arange(len(margins)) != channel
        bleed = (levels + margins[:, channel])[:, others].max(axis=1)
        likely = heard[:, channel] & (level > np.maximum(bleed, usual - FAINTEST))
        echo = (lingering + np.maximum(margins[:, channel], -LOUDEST_ECHO))[:, others].max(axis=1)
        sure = likely & (level > echo.clip(usual - FAINT, usual - NO_ECHO))
        spans, sure_before = runs(bridged(likely, SHORTEST_REMARK)), np.r_[0, sure.cumsum()]
        kept = np.diff(sure_before[spans])[:, 0] >= SHORTEST_REMARK
        found.append(marked(spans[kept], len(level)))
    return found


def _widened(remarks: list[np.ndarray], speech: np.ndarray) -> np.ndarray:
    """Give speech that no channel claims to the talker beside it."""
    talking = np.array(remarks)
    claimed, left = np.flatnonzero(talking.any(0)), np.flatnonzero(speech & ~talking.any(0))
    if len(claimed):
        closest = claimed[nearest(left, claimed)]
        talking[:, left] = talking[:, closest] & (abs(closest - left) <= REACH)
    return talking & speech
