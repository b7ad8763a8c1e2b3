"""Sounds that the packages have too few of: noises, engines, calls, beeps and solo instruments."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy import signal

from jobs.training.effects import log_uniform
from jobs.training.sources import RATE, unpacked

LENGTH = 10 * RATE
SOUNDFONTS = ("fluid-soundfont-gm", "timgm6mb-soundfont")
# General MIDI's instruments, without its voices and its sound effects.
PROGRAMS = [program for program in range(116) if program not in (52, 53, 54, 85, 91)]
SCALE = np.add.outer(12 * np.arange(11), [0, 2, 4, 5, 7, 9, 11]).ravel()

Random = np.random.Generator


def steady_noise(rng: Random) -> np.ndarray:
    """Hiss, rumble or a fan, sometimes with mains hum."""
    noise = rng.standard_normal(LENGTH)
    if rng.random() < 0.7:
        noise = signal.lfilter([1], [1, log_uniform(rng, 0.005, 1) - 1], noise)
    if rng.random() < 0.3:
        noise = _resonant(noise, rng)
    if rng.random() < 0.25:
        pitch = rng.choice([50, 60, 100, 120, log_uniform(rng, 40, 500)])
        hum = _harmonics(np.full(LENGTH, pitch), rng)
        noise = noise / noise.std() + log_uniform(rng, 0.3, 30) * hum
    return noise


def rumble(rng: Random) -> np.ndarray:
    """Traffic or wind on a microphone: noise with next to nothing above a low frequency."""
    low_pass = signal.butter(rng.integers(1, 7), log_uniform(rng, 40, 700), fs=RATE, output="sos")
    gusts = np.exp(rng.choice([0, 0, 0.5]) * _wander(rng, log_uniform(rng, 0.5, 5)))
    return signal.sosfilt(low_pass, rng.standard_normal(LENGTH)) * gusts


def swells(rng: Random) -> np.ndarray:
    """Surf, rustling or passing cars."""
    return sum(
        _resonant(rng.standard_normal(LENGTH), rng)
        * np.exp(rng.uniform(0.2, 1.3) * _wander(rng, log_uniform(rng, 0.3, 20)))
        for _ in range(2)
    )


def knocks(rng: Random) -> np.ndarray:
    """Steps, typing or crackling."""
    hits = (rng.random(LENGTH) < log_uniform(rng, 1, 40) / RATE) * rng.lognormal(0, 1, LENGTH)
    hits[0] = 1
    decay = signal.lfilter([1], [1, -np.exp(-1 / (RATE * log_uniform(rng, 0.001, 0.08)))], hits)
    return _resonant(decay * rng.standard_normal(LENGTH), rng)


def breaths(rng: Random) -> np.ndarray:
    """Puffs of noise through fixed resonances."""
    return _resonant(rng.standard_normal(LENGTH), rng) * _bursts(rng, 0.2, 1.2, fade=1)


def engine(rng: Random) -> np.ndarray:
    """A motor, a saw or an insect: a rough pitch that wanders and never stops."""
    revs = _wander(rng, log_uniform(rng, 0.3, 4))
    pitch = log_uniform(rng, 25, 350) * np.exp(rng.uniform(0.02, 0.35) * revs)
    tone = _harmonics(pitch * np.exp(log_uniform(rng, 0.002, 0.05) * _wander(rng, 100)), rng)
    tone += log_uniform(rng, 0.02, 1) * rng.standard_normal(LENGTH)
    return _resonant(tone, rng) * np.exp(rng.uniform(0, 0.7) * revs)


def calls(rng: Random) -> np.ndarray:
    """Birds, cries, squeaks and sirens: gliding tones above a speaking voice's pitch."""
    glide = rng.uniform(0.03, 0.25) * _wander(rng, log_uniform(rng, 1, 25))
    pitch = log_uniform(rng, 450, 4500) * np.exp(glide)
    tone = _harmonics(pitch * np.exp(log_uniform(rng, 0.001, 0.05) * _wander(rng, 200)), rng)
    tone += log_uniform(rng, 0.003, 0.5) * rng.standard_normal(LENGTH)
    longest = log_uniform(rng, 0.15, 5)
    return _resonant(tone, rng) * _bursts(rng, longest / 4, longest, fade=rng.uniform(0.1, 1))


def beeps(rng: Random) -> np.ndarray:
    """Keypads, ringing and alarms."""
    step, pitch = int(log_uniform(rng, 0.06, 2) * RATE), log_uniform(rng, 300, 2000)
    time = np.arange(LENGTH) / RATE
    ratios = np.exp(rng.choice([0, 0.2]) * rng.standard_normal((2, LENGTH // step + 1)))
    pitches = pitch * ratios.repeat(step, axis=1)[:, :LENGTH] * [[1], [rng.uniform(1, 1.9)]]
    return np.sin(2 * np.pi * pitches * time).sum(axis=0) * (time * RATE % step < 0.6 * step)


def instruments(rng: Random, cache: Path, count: int) -> Iterator[np.ndarray]:
    """Random tunes from each soundfont. Most are solos, as those sound most like a voice."""
    import fluidsynth

    for package in SOUNDFONTS:
        synth = fluidsynth.Synth(samplerate=RATE, gain=0.6)
        synth.setting("synth.reverb.active", 0)
        synth.setting("synth.chorus.active", 0)
        font = synth.sfload(str(min(unpacked(package, cache).rglob("*.sf2"))))
        for _ in range(count):
            events = []
            for channel in range(rng.choice([1, 1, 1, 2, 4])):
                # Bowed strings, brass and reeds are programs 40 to 79.
                program = rng.choice(PROGRAMS) if rng.random() < 0.6 else rng.integers(40, 80)
                synth.all_sounds_off(channel)
                synth.program_select(channel, font, 0, int(program))
                synth.cc(channel, 1, int(rng.choice([0, 0, 60, 127])))  # The depth of vibrato.
                events += [(at, channel, *event) for at, *event in _tune(rng)]
            parts, now = [], 0
            for at, channel, note, velocity, bend in sorted(events):
                if at > now:
                    parts.append(synth.get_samples(at - now)[::2])
                now = at
                synth.pitch_bend(channel, bend)
                synth.noteon(channel, note, velocity)
            yield np.concatenate(parts)[:LENGTH] / 32768
        synth.delete()


def _tune(rng: Random) -> Iterator[tuple[int, int, int, int]]:
    """The sample, note, velocity and bend at each start and end. An end has velocity 0."""
    beat, key, degree = log_uniform(rng, 0.1, 1.2) * RATE, rng.integers(12), rng.integers(20, 45)
    at, held, bends = 0, rng.uniform(0.5, 1), rng.choice([0, 300, 1200])
    while at < LENGTH:
        degree = np.clip(degree + rng.integers(-3, 4), 15, 52)
        note, length = int(SCALE[degree] + key), int(beat * rng.choice([1, 1, 1, 2, 3]))
        yield at, note, int(rng.integers(60, 125)), int(bends * rng.uniform(-1, 1))
        yield at + int(held * length), note, 0, 0
        at += length


def _wander(rng: Random, hertz: float) -> np.ndarray:
    """A random line with a deviation of about 1, which turns `hertz` times a second."""
    knots = rng.standard_normal(int(hertz * LENGTH / RATE) + 2)
    return np.interp(np.linspace(0, len(knots) - 1, LENGTH), np.arange(len(knots)), knots)


def _harmonics(pitch: np.ndarray, rng: Random) -> np.ndarray:
    numbers = np.arange(1, max(2, int(RATE / 2 / np.median(pitch))))
    amplitudes = rng.lognormal(0, 0.6, len(numbers)) / numbers ** rng.uniform(0, 2.5)
    period = np.fft.irfft(np.append(0, amplitudes), 1 << 14)
    return period[(np.cumsum(pitch) / RATE % 1 * len(period)).astype(int)] / period.std()


def _resonant(samples: np.ndarray, rng: Random) -> np.ndarray:
    for _ in range(rng.integers(1, 5)):
        hertz = log_uniform(rng, 150, 6000)
        peak = signal.iirpeak(hertz, hertz / log_uniform(rng, 60, 1500), RATE)
        samples = samples + log_uniform(rng, 1, 20) * signal.lfilter(*peak, samples)
    return samples / samples.std()


def _bursts(rng: Random, shortest: float, longest: float, fade: float) -> np.ndarray:
    parts: list[np.ndarray] = []
    while sum(map(len, parts)) < LENGTH:
        burst = signal.windows.tukey(int(rng.uniform(shortest, longest) * RATE), fade)
        parts += [rng.uniform(0.3, 1) * burst, np.zeros(int(log_uniform(rng, 0.03, 2) * RATE))]
    return np.concatenate(parts)[:LENGTH]
