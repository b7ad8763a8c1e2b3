"""The tier `utterances`: one speaker's speech, in lengths that suit training."""

from collections.abc import Iterator, Mapping

import numpy as np

from gfmdask.analysis.features.stream import Features
from gfmdask.analysis.speakers import steps
from gfmdask.analysis.speakers.turns import channel_levels, mix_levels
from gfmdask.settings.speakers import UtteranceSettings

SLACK = 1e-5  # Seconds by which an utterance is under the greatest length, whatever the rounding.
DIP_STEPS = 3  # With no pause to cut in, the quietest stretch of so many steps is taken.


def find_utterances(
    features: Features, turns: Mapping[str, np.ndarray], settings: UtteranceSettings
) -> dict[str, np.ndarray]:
    """The rows of the tier, from those of `speakers`. It reads level and channel_power."""
    found = []
    for channel in np.unique(turns["channel"]).tolist():
        own = np.flatnonzero(turns["channel"] == channel)
        spans = np.column_stack([turns["start"][own], turns["end"][own]])
        levels = channel_levels(features)[:, channel - 1] if channel else mix_levels(features)
        pieces = _pieces(spans, turns["label"][own], levels, settings)
        padded = _padded(pieces[:, :2], settings.padding, features.duration)
        found.append(np.column_stack([padded, own[pieces[:, 2].astype(int)]]))
    rows = np.concatenate([np.empty((0, 3)), *found])
    rows = rows[rows[:, 1] - rows[:, 0] >= max(settings.shortest, SLACK)]
    start, end, turn = rows[np.argsort(rows[:, 0], kind="stable")].T
    copied = {name: turns[name][turn.astype(int)] for name in ("label", "channel")}
    return {"start": start, "end": end, **copied}


def _pieces(
    turns: np.ndarray, labels: np.ndarray, levels: np.ndarray, settings: UtteranceSettings
) -> np.ndarray:
    """The start, the end and a turn of each piece that one channel's turns are cut into."""
    between = turns.ravel()[1:-1].reshape(-1, 2)
    joined = (labels[1:] == labels[:-1]) & (np.diff(between)[:, 0] <= settings.longest_pause)
    speaking = steps.sounding(levels) & steps.steps_in(turns, len(levels))
    pauses = steps.seconds(steps.runs(~speaking))
    firsts = np.flatnonzero(np.r_[True, ~joined])
    ends = turns[np.r_[firsts[1:], len(turns)] - 1, 1]
    return np.array(
        [
            (*piece, first)
            for first, end in zip(firsts.tolist(), ends.tolist(), strict=True)
            for piece in _cut(float(turns[first, 0]), end, pauses, levels, settings)
        ]
    )


def _cut(
    start: float, end: float, pauses: np.ndarray, levels: np.ndarray, settings: UtteranceSettings
) -> Iterator[tuple[float, float]]:
    """Pieces of the speech from `start` to `end`, which fit even with their padding."""
    limit = settings.longest - 2 * settings.padding - SLACK
    least = max(settings.shortest, steps.STEP)
    while end - start > limit:
        inner = pauses[slice(*np.searchsorted(pauses[:, 0], [start, start + limit], "right"))]
        if len(inner := inner[inner[:, 1] < end]):
            before, after = inner[:, 0] - start, end - inner[:, 1]
            # A long pause is best, and better if it leaves no scrap on either side.
            merit = (inner[:, 1] - inner[:, 0]) * np.sqrt(np.minimum(before, after))
            stop, resume = inner[(merit + limit * (np.minimum(before, after) >= least)).argmax()]
        else:
            latest = end - least if end - start > 2 * least else end
            stop = resume = _deepest_dip(levels, start + least, min(start + limit, latest))
        yield start, stop
        start = resume
    yield start, end


def _deepest_dip(levels: np.ndarray, earliest: float, latest: float) -> float:
    first, stop = int(earliest / steps.STEP) + 1, int(latest / steps.STEP)
    if stop - first < DIP_STEPS:
        return latest
    windows = np.lib.stride_tricks.sliding_window_view(levels[first:stop], DIP_STEPS)
    return float(steps.seconds(first + windows.sum(axis=1).argmin() + DIP_STEPS / 2))


def _padded(spans: np.ndarray, padding: float, duration: float) -> np.ndarray:
    halfway = np.r_[0, (spans[:-1, 1] + spans[1:, 0]) / 2, duration]
    starts = np.maximum(spans[:, 0] - padding, halfway[:-1])
    return np.column_stack([starts, np.minimum(spans[:, 1] + padding, halfway[1:])]).round(6)
