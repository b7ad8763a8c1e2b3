"""Put decoded frames at the times that a player shows, with silence where there are none."""

import itertools
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import av

from gfmdask.io.audio.caveats import Caveat, Stretch
from gfmdask.io.audio.frames import silence

LONGEST_GAP = 30 * 60
"""Seconds. A longer jump is taken for a wrong timestamp."""
# All gaps together may last LONGEST_GAP and this many times the sound before them. A call that
# is silent throughout still has a packet in every 20.
_SILENCE_PER_SOUND = 100
JITTER = 0.03  # Seconds by which the timestamps of unbroken sound may be off.
_ROUNDING = 0.002  # Seconds. Matroska's timestamps are whole milliseconds.
_LONGEST_OVERLAP = 0.5  # Seconds. Timestamps that go further back have started again.
# Seconds. Sound that starts after the picture has no gap, even if a packet or two come first.
_LEAD_IN = 0.15
_WITNESSES = 16  # The frames after a jump that must agree with it.


class Timed(NamedTuple):
    frame: av.AudioFrame
    time: float | None
    """Seconds, by the file's timestamps. None for a frame that just follows the last."""
    after_damage: bool = False


class Clock:
    def __init__(self, origin: float, now: float = 0.0) -> None:
        """`origin` is the timestamp at which a player shows 0, and `now` where to start."""
        self.origin, self.now = origin, now
        self.damage: list[Stretch] = []
        self._sound, self._gaps, self._overlaps = now, 0.0, 0.0
        self._wild_at: float | None = None

    @property
    def caveats(self) -> list[Caveat]:
        found = []
        if self._gaps:
            text = f"the sound has gaps: {self._gaps:.3f} s without packets became silence"
            found.append(Caveat("gaps", text))
        if self._overlaps:
            text = f"packets overlap in time: {self._overlaps:.3f} s of them were left out"
            found.append(Caveat("timestamps", text))
        if self._wild_at is not None:
            text = f"a timestamp jumps past the limit for gaps: ignored at {self._wild_at:.3f} s"
            found.append(Caveat("timestamps", text))
        return found

    def place(self, frames: Iterable[Timed]) -> Iterator[av.AudioFrame]:
        """Frames that follow each other without a break."""
        frames, ahead = iter(frames), deque[Timed]()
        while timed := (ahead.popleft() if ahead else next(frames, None)):
            frame, time, after_damage = timed
            length = frame.samples / frame.sample_rate
            jump = 0 if time is None else time - self.origin - self.now
            tolerance = JITTER if self._sound and not after_damage else _ROUNDING
            if abs(jump) > tolerance:
                ahead.extend(itertools.islice(frames, _WITNESSES - len(ahead)))
                jumps = list(self._jumps([timed, *ahead]))
                if min(jumps) > tolerance:
                    yield from silence(self._gap(min(jumps), timed), frame)
                elif max(jumps) < -_LONGEST_OVERLAP:
                    self.origin += jump
                elif max(jumps) < -max(length, JITTER) and max(jumps) - min(jumps) < JITTER:
                    self._overlaps += length
                    continue
            self.now += length
            self._sound += length
            yield frame

    def _jumps(self, frames: list[Timed]) -> Iterator[float]:
        """By how much each frame would be early if no silence were added."""
        due = self.origin + self.now
        for frame, time, _ in frames:
            if time is not None:
                yield time - due
            due += frame.samples / frame.sample_rate

    def _gap(self, seconds: float, following: Timed) -> int:
        """Move on over a gap, and return the samples of silence that fill it."""
        allowed = LONGEST_GAP + _SILENCE_PER_SOUND * self._sound - (self.now - self._sound)
        if seconds > min(LONGEST_GAP, allowed):
            self.origin += seconds
            self._wild_at = self.now if self._wild_at is None else self._wild_at
            return 0
        rate = following.frame.sample_rate
        samples = round(seconds * rate)
        if following.after_damage:
            self.damage.append(Stretch(self.now, self.now + samples / rate))
        elif self._sound > _LEAD_IN:
            self._gaps += samples / rate
        self.now += samples / rate
        return samples
