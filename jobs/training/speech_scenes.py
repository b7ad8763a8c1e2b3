"""Scenes of voices, sounds, music and noise, mixed as mel powers. Levels are in dB over speech."""

import numpy as np
from scipy import ndimage, signal

from gfmdask.analysis.features.bands import MELS, band_edges
from jobs.training.effects import log_uniform
from jobs.training.speech_bank import Bank, Item, mel_power

# How often a source is drawn, against the default of 1. More voices or more variety earn more.
WEIGHTS = {
    "voices": 14,
    "fillets-ng-data-cs": 3,
    "fillets-ng-data-nl": 0.7,
    "klettres-data": 2.5,
    "ktuberling-data": 2,
    "tuxpaint-stamps-default": 3,
    "environment": 3,
    "scratch": 2,
    "0ad-data": 3,
    "ufoai-sound": 1.5,
    "megaglest-data": 2.5,
    "lincity-ng-data": 1.5,
    "calls": 2,
    "engine": 1.5,
    "instruments": 7,
    "steady_noise": 4,
    "synthetic": 0.4,
    "gcin-voice": 0.5,
    "opencity-data": 0.2,
}
HERTZ, PLACES = band_edges(MELS)[1:-1], np.linspace(0, 1, MELS)
CROSS_FRAMES = 6000
FILLER_SHARE, SOLO_SHARE = 0.35, 0.45  # Of the utterances and of the music, in hard scenes.


class Scenes:
    def __init__(self, bank: Bank, rng: np.random.Generator, hard: bool) -> None:
        """`hard` adds the fillers of conversation, and more solo instruments."""
        self._bank, self._rng, self._hard = bank, rng, hard
        # Powers do not simply add. The cross term is taken from two real noises.
        a, b = rng.standard_normal((2, CROSS_FRAMES * 160))
        both, a, b = mel_power(a + b), mel_power(a), mel_power(b)
        self._cross = np.clip((both - a - b) / np.sqrt(a * b), -1.9, 1.9)

    def scene(self, frames: int) -> tuple[np.ndarray, np.ndarray]:
        """Mel power, and each frame's targets for speech and music: 0, 1, or NaN for either."""
        rng, bank = self._rng, self._bank
        targets = np.zeros((frames, 2), np.float32)
        power = np.zeros((frames, MELS), np.float32)
        if talk := rng.random() < 0.68:
            targets[:, 0] = self._talk(power)
        loudest = 6 if talk else 0  # The level at which a background hides the music.

        def add(sound: np.ndarray, decibels: float) -> None:
            sound = sound * (self._colour(4) * 10 ** (decibels / 10))
            first = rng.integers(CROSS_FRAMES - frames)
            power[:] += sound + self._cross[first : first + frames] * np.sqrt(power * sound)

        level = rng.uniform(-60, -15) if rng.random() < 0.6 else rng.uniform(-20, loudest)
        if rng.random() < 0.93:
            add(self._switched(self._looped(self._source(bank.noises), frames)), level)
        if rng.random() < 0.05:  # So loud a rumble leaves the upper bands to the speech.
            rumble = self._looped(bank.noises["rumble"], frames)
            add(rumble, rng.uniform(0, 20) if rumble[:, 12:].mean() < 0.01 else 0)
        if rng.random() < 0.07:
            add(self._babble(frames), rng.uniform(-30, -6))
        for _ in range(rng.choice([0, 0, 1, 1, 2] if talk else [0, 1, 1, 1, 2])):
            decibels = rng.uniform(-30, 3) if talk else rng.uniform(-15, 5)
            add(self._events(self._source(bank.sounds), frames), decibels)
            level = max(level, decibels - 5)
        if rng.random() < (0.27 if talk else 0.35):
            solo = self._hard and rng.random() < SOLO_SHARE
            items = self._source(bank.solos if solo else bank.music)
            music = self._switched(self._looped(items, frames))
            decibels = rng.uniform(-25, 2) if talk else rng.uniform(-5, 10)
            add(music, decibels)
            heard = ndimage.maximum_filter1d(music.mean(axis=1), 60) * 10 ** (decibels / 10)
            audible = heard > 10 ** (max(level - 3, -24) / 10)
            targets[:, 1] = np.where(audible, 1, np.where(heard > 0, np.nan, 0))
        return self._channel(power), targets

    def _talk(self, power: np.ndarray) -> np.ndarray:
        """Add utterances with pauses between them, and say which frames are speech."""
        rng, frames = self._rng, len(power)
        speech, voices = np.zeros(frames, bool), self._source(self._bank.voices)
        usual_pause, far = log_uniform(rng, 15, 300), rng.random() < 0.3
        at = int(frames * rng.uniform(-0.5, 0.6))
        at = max(at, int(rng.integers(-10, 30))) if frames < 150 else at
        while at < frames:
            if rng.random() < 0.3:
                voices = self._source(self._bank.voices)
            item = self._stretched(voices[rng.integers(len(voices))])
            # A filler counts as speech only near other speech. Alone, it could be a bark.
            if self._hard and speech[max(0, at - 180) : max(0, at)].sum() > 30:
                item = self._filler(item) if rng.random() < FILLER_SHARE else item
            first = self._opening(item.speech)
            start, stop = max(at, 0), min(at + len(item.speech) - first, frames)
            if start < stop:
                part = slice(first + start - at, first + stop - at)
                decibels = rng.uniform(-22, 3) if far else rng.normal(0, 2)
                power[start:stop] += item.power[part] * (self._colour(3) * 10 ** (decibels / 10))
                speech[start:stop] |= item.speech[part]
            end = len(item.speech) - item.speech[::-1].argmax()
            at += max(10, end - first + int(rng.exponential(usual_pause)) - 15)
        # A gap this short is a stop's closure, between utterances as well as within them.
        return ndimage.minimum_filter1d(ndimage.maximum_filter1d(speech, 15), 15) | speech

    def _filler(self, utterance: Item) -> Item:
        """A grunt, or one vowel of an utterance as an "uh", a "mm" or a laugh."""
        rng = self._rng
        if rng.random() < 0.3:
            grunts = self._source(self._bank.grunts)
            return grunts[rng.integers(len(grunts))]
        loudness = utterance.power[:, 2:20].sum(axis=1).cumsum()
        centre = loudness.searchsorted(rng.random() * loudness[-1])
        length, reach = int(log_uniform(rng, 12, 45)), rng.uniform(4, 10)
        frames = np.linspace(centre - reach, centre + reach, length).astype(int)
        power = utterance.power.take(frames, axis=0, mode="clip")
        power *= signal.windows.tukey(length + 2, rng.uniform(0.3, 0.9))[1:-1, None] ** 2
        if rng.random() < 0.35:  # With closed lips, little is left above 400 Hz.
            power *= 1 / (1 + (HERTZ / 400) ** 4) + log_uniform(rng, 1e-3, 0.05)
        if length < 22 and rng.random() < 0.4:
            power = np.concatenate([power * rng.uniform(0.3, 1) for _ in range(rng.integers(2, 6))])
        power *= log_uniform(rng, 0.03, 1) / (power.mean() + 1e-20)
        return Item(power, np.ones(len(power), bool))

    def _opening(self, speech: np.ndarray) -> int:
        """A frame at which to start an utterance: near its start, or in one of its pauses."""
        onsets = np.flatnonzero(speech[1:] > speech[:-1])
        if speech[0] or not len(onsets):
            return 0
        return max(0, self._rng.choice(onsets) - 18)

    def _stretched(self, item: Item) -> Item:
        """Faster or slower at the same pitch. A short word may be drawn out, like a hesitation."""
        rng = self._rng
        if rng.random() < 0.6:
            return item
        drawn_out = item.speech.sum() < 50 and rng.random() < 0.3
        pace = log_uniform(rng, 0.3, 0.8) if drawn_out else log_uniform(rng, 0.8, 1.4)
        frames = np.arange(0, len(item.speech), pace).astype(int).clip(0, len(item.speech) - 1)
        return Item(item.power[frames], item.speech[frames])

    def _babble(self, frames: int) -> np.ndarray:
        """A crowd in which no one voice can be followed."""
        count = self._rng.integers(6, 14)
        return sum(self._looped(self._bank.voices["voices"], frames) for _ in range(count)) / count

    def _events(self, items: list[Item], frames: int) -> np.ndarray:
        """One sound again and again, or one after another."""
        rng, power = self._rng, np.zeros((frames, MELS), np.float32)
        usual_gap, repeats = log_uniform(rng, 5, 400), rng.random() < 0.4
        at, sound = int(frames * max(0, rng.uniform(-0.7, 0.6))), None
        while at < frames:
            if sound is None or not repeats:
                sound = self._stretched(items[rng.integers(len(items))]).power
                sound = sound[rng.integers(max(1, len(sound) - max(frames, 200))) :]
            power[at : at + len(sound)] += sound[: frames - at] * log_uniform(rng, 0.4, 2)
            at += max(10, len(sound) - 30 + int(rng.exponential(usual_gap)))
        return power

    def _looped(self, items: list[Item], frames: int) -> np.ndarray:
        power = items[self._rng.integers(len(items))].power[:-32]
        first = self._rng.integers(max(1, len(power) - frames))
        return power.take(np.arange(first, first + frames), axis=0, mode="wrap")

    def _switched(self, power: np.ndarray) -> np.ndarray:
        """Sometimes a background starts or stops within the scene."""
        if self._rng.random() < 0.12:
            cut = self._rng.integers(len(power))
            power[slice(cut) if self._rng.random() < 0.5 else slice(cut, None)] = 0
        return power

    def _channel(self, power: np.ndarray) -> np.ndarray:
        """A microphone's colour, and perhaps a narrow band, a gain control or a noise gate."""
        rng, gains = self._rng, self._colour(3)
        if rng.random() < 0.3:
            top = rng.uniform(3300, 3900) if rng.random() < 0.75 else log_uniform(rng, 2500, 7500)
            gains /= 1 + np.minimum(HERTZ / top, 1.6) ** rng.uniform(30, 80)
        if rng.random() < 0.25:
            gains /= 1 + (rng.uniform(80, 400) / HERTZ) ** rng.uniform(2, 8)
        power *= gains
        if (effect := rng.random()) < 0.16:
            level = ndimage.maximum_filter1d(power.mean(axis=1), rng.integers(5, 40))
            level = ndimage.uniform_filter1d(level / (level.max() + 1e-20), 5).clip(1e-9)
            if effect < 0.08:
                power *= (level[:, None] + 1e-3) ** -rng.uniform(0.2, 0.6)
            else:
                opened = (level / log_uniform(rng, 1e-4, 3e-3)).clip(0, 1) ** 4
                power *= opened[:, None] + log_uniform(rng, 1e-8, 0.1)
        return power

    def _colour(self, decibels: float) -> np.ndarray:
        """Smooth random gains over the bands: a tilt and some bumps of about this size."""
        bumps = np.interp(6 * PLACES, np.arange(7), self._rng.standard_normal(7))
        curve = decibels * (0.7 * bumps + 3 * self._rng.standard_normal() * (PLACES - 0.25))
        return (10 ** (curve / 10)).astype(np.float32)

    def _source(self, sources: dict[str, list[Item]]) -> list[Item]:
        weights = np.cumsum([WEIGHTS.get(name, 1) for name in sources])
        return list(sources.values())[weights.searchsorted(self._rng.random() * weights[-1])]
