"""Train the network of the tier `syllables`, in about ten minutes on one core.

    GFMDASK_DATA=... python -m jobs.syllable_network [CACHE]

It learns from the public data's `voices`, whose phones are model-labelled by PocketSphinx, and
takes noise from `environment`. It needs the packages torch and pocketsphinx.
"""

import sys
from pathlib import Path

import numpy as np
import torch
from scipy.signal import lfilter

from gfmdask.analysis.features.bands import MELS, band_edges
from gfmdask.analysis.networks.network import WEIGHTS_FOLDER, Layer, Network
from gfmdask.analysis.networks.speech import read_power
from gfmdask.analysis.tiers.syllables import NUCLEUS, ONSET, SOUND, network_inputs
from gfmdask.stages.in_memory import computed
from jobs.training.alignments import Phones, align
from jobs.training.sources import CACHE, RATE, Clip, Source, cached, clips

WIDTH, DILATIONS = 48, (1, 2, 4, 8, 16, 2)
STEPS, BATCH, FRAMES = 8000, 24, 250
VOWELS = "AA AE AH AO AW AY EH ER EY IH IY OW OY UH UW"
CONSONANTS = "P T K B D G CH JH F TH S SH V DH Z ZH HH M N NG L R W Y"
"""From the least sonorous. Between two vowels, a syllable starts at the least sonorous one."""

Example = tuple[np.ndarray, np.ndarray]
"""Power over (frame, mel band), and the targets over (frame, output)."""


def mel_power(clip: Clip) -> np.ndarray:
    power = read_power(computed("mel", clip.samples, RATE))
    return power / power.mean()


def targets(phones: Phones, frames: int) -> np.ndarray:
    wanted, frame, consonants = np.zeros((frames, 3), np.float32), np.arange(frames), []
    for name, start, length in phones:
        start += 1  # PocketSphinx numbers a frame by its start, and gfmdask by its centre.
        within = frame[start : start + length]
        if name in VOWELS.split():
            wanted[within, NUCLEUS] = np.sin(np.pi * (within - start + 0.5) / length) ** 1.5
            onset = min(consonants, default=(0, start))[1]
            wanted[:, ONSET] += np.exp(-0.5 * ((frame - onset) / 1.5) ** 2)
            consonants = []
        elif name in CONSONANTS.split():
            consonants.append((CONSONANTS.split().index(name), start))
        else:
            consonants = []
            continue
        wanted[within, SOUND] = 1
    return wanted.clip(0, 1)


def resampled(rows: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Between rows, by straight lines."""
    places = places.clip(0, len(rows) - 1.001)
    below, share = places.astype(int), (places % 1)[:, None].astype(np.float32)
    return rows[below] * (1 - share) + rows[below + 1] * share


def at_another_pace(example: Example, rng: np.random.Generator) -> Example:
    """An excerpt that is faster or slower. In some, the vowels are drawn out."""
    power, wanted = example
    lengths = np.full(len(power), np.exp(rng.uniform(-0.3, 0.3)))
    if rng.random() < 0.25:
        lengths *= 1 + rng.uniform(0, 2.5) * wanted[:, NUCLEUS]
    times = np.cumsum(lengths)
    start = rng.uniform(0, max(times[-1] - FRAMES, 0))
    places = np.interp(start + np.arange(FRAMES), times, np.arange(len(power)))
    return resampled(power, places), resampled(wanted, places)


def perhaps_alone(example: Example, rng: np.random.Generator) -> Example:
    """Sometimes only a few syllables are left, with silence around them, as in a word list."""
    power, wanted = example
    outside_vowels = np.flatnonzero(wanted[:, NUCLEUS] < 0.05)
    if rng.random() < 0.75 or len(outside_vowels) < 2:
        return example
    first = rng.choice(outside_vowels[: len(outside_vowels) // 2])
    stop = outside_vowels[abs(outside_vowels - first - rng.uniform(40, 120)).argmin()]
    inside = np.minimum(np.arange(FRAMES) - first, stop - np.arange(FRAMES))[:, None]
    fading = 10 ** (rng.uniform(0.3, 1.5) * inside.clip(-30, 0))
    return power * fading + 10 ** rng.uniform(-5, -2.5), (wanted * (inside > 0)).astype(np.float32)


def in_other_conditions(
    power: np.ndarray, noises: list[np.ndarray], rng: np.random.Generator
) -> np.ndarray:
    """With another size of speaker, room, noise and microphone."""
    hertz = band_edges(MELS)[1:-1]
    power = resampled(power.T, np.interp(hertz * rng.uniform(0.78, 1.15), hertz, range(MELS))).T
    if rng.random() < 0.3:
        decay = 10 ** (-0.06 / rng.uniform(0.15, 0.9))  # For a reverberation time in seconds.
        tail = lfilter([0, 0, 1 - decay], [1, -decay], power, axis=0)
        power = power + 10 ** rng.uniform(-1.5, 0) * tail * rng.gamma(3, 1 / 3, power.shape)
    if rng.random() < 0.5:
        noise = noises[rng.integers(len(noises))][:FRAMES]
        if rng.random() < 0.5:
            noise = rng.gamma(4, 1 / 4, power.shape) * (hertz / 1000) ** rng.uniform(-1.5, 1.5)
        power = power + noise / (noise.mean() + 1e-9) * power.mean() * 10 ** rng.uniform(-3.5, -0.3)
    colour = np.interp(range(MELS), np.linspace(0, MELS, 5), rng.normal(0, 0.5, 5))
    if rng.random() < 0.25:
        colour -= 6 * ((hertz > rng.uniform(3300, 5500)) | (hertz < rng.uniform(0, 300)))
    return (power * 10**colour).astype(np.float32)


def batch(
    examples: list[Example], noises: list[np.ndarray], rng: np.random.Generator
) -> list[torch.Tensor]:
    chosen = (examples[number] for number in rng.integers(len(examples), size=BATCH))
    pairs = [perhaps_alone(at_another_pace(example, rng), rng) for example in chosen]
    inputs = [network_inputs(in_other_conditions(power, noises, rng)) for power, _ in pairs]
    return [torch.from_numpy(np.stack(each)).mT for each in (inputs, [p[1] for p in pairs])]


def train(examples: list[Example], noises: list[np.ndarray]) -> Network:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    rng, conv = np.random.default_rng(0), torch.nn.Conv1d
    first, last = conv(MELS, WIDTH, 3, padding=1), conv(WIDTH, 3, 1)
    middle = [conv(WIDTH, WIDTH, 3, padding=each, dilation=each) for each in DILATIONS]
    layers = torch.nn.ModuleList([first, *middle, last])
    optimizer = torch.optim.AdamW(layers.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 6e-3, total_steps=STEPS)
    weights = torch.tensor([3.0, 1.0, 0.5])[:, None]  # The count of syllables matters most.
    for _ in range(STEPS):
        inputs, wanted = batch(examples, noises, rng)
        hidden = first(inputs).relu()
        for layer in middle:
            hidden = hidden + layer(hidden).relu()
        loss = torch.nn.functional.binary_cross_entropy_with_logits(last(hidden), wanted, weights)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
    return Network(
        [
            Layer(
                each.weight.detach().numpy(),
                each.bias.detach().numpy(),
                each.dilation[0],
                relu=each is not last,
                residual=each in middle,
            )
            for each in layers
        ]
    )


def main(cache: Path) -> None:
    voices = clips(Source("voices"), cache)
    examples = []
    for clip, phones in zip(
        voices, cached(cache / "alignments", lambda: align(voices)), strict=True
    ):
        if phones:
            power = mel_power(clip)
            examples.append((power, targets(phones, len(power))))
    noises = [mel_power(clip) for clip in clips(Source("environment", "rain|helicopter"), cache)]
    train(examples, noises).save(WEIGHTS_FOLDER / "syllables.npz")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else CACHE)
