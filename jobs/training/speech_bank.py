"""Mel powers of voices, sounds and music in many variants, from which scenes are mixed.

The voices are model-labelled: Silero VAD says roughly where the clean speech is, and the level
says where it starts and ends.
"""

import functools
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from gfmdask.analysis.features.bands import HOP
from gfmdask.analysis.networks.speech import read_power
from gfmdask.io import synthetic
from gfmdask.stages.in_memory import computed
from jobs.training import effects, made_sounds, sources
from jobs.training.sources import RATE, Source

# Mel bands, and how many dB under a clip's usual level speech may be in them. Voicing and friction
# count for more than the middle bands, where breath and echo lie.
DEPTHS = ((slice(1, 10), 21), (slice(10, 26), 17), (slice(26, 40), 23))
CLEARANCE = 8  # Speech has at least this many times the power of the noise floor.
LONGEST_CLOSURE = 19  # Frames. A gap up to this long is part of a word.
SILERO_HOP = 512
NO_SPEECH = ("environment", "tuxpaint-stamps-default", "scratch")

Random = np.random.Generator


class Item(NamedTuple):
    power: np.ndarray
    """Over (frame, mel band), with a mean of 1 where it sounds."""
    speech: np.ndarray
    """Whether each frame is speech."""


class Bank(NamedTuple):
    """Each field has a list of items for each source."""

    voices: dict[str, list[Item]]
    grunts: dict[str, list[Item]]
    sounds: dict[str, list[Item]]
    music: dict[str, list[Item]]
    solos: dict[str, list[Item]]
    noises: dict[str, list[Item]]


def load_bank(cache: Path) -> Bank:
    """Everything, made once and then kept in `cache`. Each source has a seed of its own."""

    def kept(name: str, make: Callable[[Random], Iterable[Item]]) -> list[Item]:
        rng = np.random.default_rng(zlib.crc32(name.encode()))
        return sources.cached(cache / "bank" / name, lambda: list(make(rng)))

    def recorded(listed: Iterable[Source], make: Callable[..., Iterable[Item]]) -> dict:
        return {
            source.package: kept(
                f"{make.__name__}-{source.package}", functools.partial(make, source, cache)
            )
            for source in listed
        }

    def made(count: int, *makers: Callable[[Random], np.ndarray]) -> dict:
        return {
            make.__name__: kept(make.__name__, functools.partial(_made_items, make, count))
            for make in makers
        }

    instruments = {"instruments": kept("instruments", functools.partial(_instruments, cache))}
    m = made_sounds
    return Bank(
        recorded(sources.VOICES, _voices) | {"synthetic": kept("synthetic", _synthetic_voices)},
        recorded(sources.GRUNTS, _grunts),
        recorded(sources.SOUNDS, _sounds)
        | made(250, m.swells, m.knocks, m.breaths, m.engine, m.calls, m.beeps),
        recorded(sources.MUSIC, _music) | instruments,
        recorded(sources.NOTES, _notes) | instruments,
        made(250, m.steady_noise, m.rumble),
    )


def mel_power(samples: np.ndarray) -> np.ndarray:
    return read_power(computed("mel", samples.astype(np.float32), RATE))


def _voices(source: Source, cache: Path, rng: Random) -> Iterator[Item]:
    # LibriSpeech has the most speakers, so it gets the most variants.
    variants = 10 if source.package == "voices" else 2
    for clip in sources.clips(source, cache):
        speech = _speech_frames(clip.samples)
        if speech.sum() >= 10:
            yield from (_voice_variant(clip.samples, speech, rng) for _ in range(variants))


def _grunts(source: Source, cache: Path, rng: Random) -> Iterator[Item]:
    for clip in sources.clips(source, cache):
        level = mel_power(clip.samples).mean(axis=1)
        loud = _closed(level > level.max() / 100)
        if loud.sum() >= 10:
            yield from (_voice_variant(clip.samples, loud, rng) for _ in range(4))


def _synthetic_voices(rng: Random) -> Iterator[Item]:
    """Formant synthesis, as in phonetic stimuli and the demo."""
    for _ in range(40):
        samples, _ = synthetic.synthesise([rng.choice(list(synthetic.VOICES))], rng)
        power = mel_power(samples).mean(axis=1)
        speech = _closed(power > 10 * np.median(power[:50]))
        yield from (_voice_variant(samples.astype(np.float32), speech, rng) for _ in range(4))


def _voice_variant(samples: np.ndarray, speech: np.ndarray, rng: Random) -> Item:
    speed = round(np.exp(rng.normal(0, 0.11)), 2) if rng.random() < 0.75 else 1
    samples = effects.at_speed(samples, speed)
    if rng.random() < 0.08:
        samples = effects.whispered(samples, rng)
    power = mel_power(_heard(samples, rng))
    speech = np.interp(np.arange(len(power)) * speed, np.arange(len(speech)), speech, right=0) > 0.5
    return Item(power / power[speech].mean(), speech)


def _sounds(source: Source, cache: Path, rng: Random) -> Iterator[Item]:
    """Games mix spoken lines with their effects, so a clip is dropped if Silero hears speech."""
    for clip in sources.clips(source, cache):
        surely_no_speech = source.package in NO_SPEECH or "/fauna/" in clip.path
        if surely_no_speech or _silero(clip.samples).max() < 0.7:
            for _ in range(8 if surely_no_speech else 3):
                yield _other_variant(clip.samples[: 15 * RATE], 0.25, rng)


def _music(source: Source, cache: Path, rng: Random) -> Iterator[Item]:
    for clip in sources.clips(source, cache):
        if np.mean(_silero(clip.samples) > 0.5) < 0.05:
            yield from (_other_variant(clip.samples, 0.15, rng) for _ in range(3))


def _notes(source: Source, cache: Path, rng: Random) -> Iterator[Item]:
    """Each recorded note, played again and again at up to four pitches."""
    for clip in sources.clips(source, cache):
        for _ in range(12 if len(clip.samples) > RATE // 2 else 0):
            semitones = rng.integers(-9, 10, rng.integers(1, 5))
            notes = [effects.at_speed(clip.samples, 2 ** (each / 12)) for each in semitones]
            length = int(effects.log_uniform(rng, 0.3, 3) * RATE)
            tune = [notes[rng.integers(len(notes))][:length] for _ in range(8 * RATE // length + 1)]
            yield _other_variant(np.concatenate(tune), 0, rng)


def _instruments(cache: Path, rng: Random) -> Iterator[Item]:
    tunes = made_sounds.instruments(rng, cache, 500)
    return (_other_variant(tune, 0.03, rng) for tune in tunes if tune.std() > 1e-4)


def _made_items(make: Callable[[Random], np.ndarray], count: int, rng: Random) -> Iterator[Item]:
    return (_other_variant(make(rng), 0, rng) for _ in range(count))


def _other_variant(samples: np.ndarray, speed_spread: float, rng: Random) -> Item:
    samples = effects.at_speed(samples.astype(np.float32), np.exp(rng.normal(0, speed_spread)))
    power = mel_power(_heard(samples, rng))[: len(samples) // HOP + 30]
    level = power.mean(axis=1)
    return Item(power / level[level > level.max() / 300].mean(), np.zeros(len(power), bool))


def _heard(samples: np.ndarray, rng: Random) -> np.ndarray:
    """Every kind of sound gets rooms and codecs, so that neither becomes a sign of speech."""
    samples = samples / abs(samples).max()
    if rng.random() < 0.4:
        samples = effects.in_room(samples, rng)
    return effects.through_codec(samples, rng) if rng.random() < 0.1 else samples


def _speech_frames(samples: np.ndarray) -> np.ndarray:
    power = mel_power(samples)
    level = power.mean(axis=1)
    usual = level[level > level.max() / 1000].mean()
    loud = np.zeros(len(power), bool)
    for bands, depth in DEPTHS:
        part = power[:, bands].mean(axis=1) / usual
        # A clip that was trimmed to its word has no noise floor, only its weakest speech.
        loud |= part > np.clip(CLEARANCE * np.percentile(part, 4), 10 ** (-depth / 10), 0.1)
    heard = _silero(samples)
    heard = np.interp(np.arange(len(loud)) * HOP / SILERO_HOP, np.arange(len(heard)), heard) > 0.4
    # Silero misses some lone syllables, but the loudest stretch of a clip is surely speech.
    heard |= level > level.max() / 16
    stretches, _ = ndimage.label(loud)
    kept = np.isin(stretches, stretches[heard & loud]) & ndimage.maximum_filter1d(heard, 41)
    return ndimage.binary_opening(_closed(kept), np.ones(7))


def _closed(marks: np.ndarray) -> np.ndarray:
    padded = np.pad(marks, LONGEST_CLOSURE)
    closed = ndimage.binary_closing(padded, np.ones(LONGEST_CLOSURE))
    return closed[LONGEST_CLOSURE:-LONGEST_CLOSURE]


def _silero(samples: np.ndarray) -> np.ndarray:
    """Silero's probability of speech in each 32 ms."""
    return _silero_model().audio_forward(0.5 * samples / abs(samples).max())


@functools.cache
def _silero_model():
    import silero_vad

    return silero_vad.load_silero_vad(sequence=True)
