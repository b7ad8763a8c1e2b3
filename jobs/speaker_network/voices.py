"""Make thousands of voices from a few hundred, by moving pitch and formants apart."""

from collections.abc import Sequence
from typing import NamedTuple

import librosa
import numpy as np
import torch
from resemblyzer import VoiceEncoder
from scipy.ndimage import binary_closing, binary_dilation
from torch.nn.functional import interpolate, normalize

from gfmdask.analysis.features import bands
from gfmdask.kernels.spectra import power_spectra

WINDOW = 160  # The frames that the teacher, Resemblyzer, hears at once.
FRAMES = 6 * WINDOW  # Of each voice that is made.
SHORTEST = 450  # Frames of speech that a speaker must have.
LIFTER = 28  # Cepstra that describe the formants. A pitch under 570 Hz lies beyond them.
TAPER, SIZE, FILTERS = bands.mel_analysis(512, bands.MELS)
BINS = SIZE // 2 + 1
TEACHER_FILTERS = torch.tensor(librosa.filters.mel(sr=bands.RATE, n_fft=SIZE, n_mels=40)).T
TEACHER_POWER = 90.0  # Summed over the bins. It is that of speech at -27 dB of full scale.


class Voices(NamedTuple):
    magnitude: torch.Tensor
    """Over (voice, frame, mel band). Voice i is made from speaker i, modulo their number."""
    length: torch.Tensor
    """The frames after which each one repeats."""
    taught: torch.Tensor
    """The teacher's vector for each."""
    speakers: int


def spoken_spectra(samples: np.ndarray) -> torch.Tensor:
    """The log power of a clip at 16 kHz, with its peak at 0 and without its long pauses."""
    power = power_spectra(samples, 0, bands.HOP, len(samples) // bands.HOP + 1, TAPER, SIZE)
    level = power[:, 3:].sum(axis=1)
    spoken = np.pad(level > 1e-3 * level.max(), 30)
    spoken = binary_dilation(binary_closing(spoken, np.ones(25)), np.ones(7))[30:-30]
    return torch.tensor(np.log(power[spoken] / level.max() + 1e-11), dtype=torch.float16)


@torch.no_grad()
def make_voices(speakers: Sequence[torch.Tensor], each: int) -> Voices:
    """`each` voices from every speaker's `spoken_spectra`."""
    count = each * len(speakers)
    teacher, filters = VoiceEncoder("cpu").bfloat16(), torch.tensor(FILTERS).T
    voices = Voices(
        torch.empty(count, FRAMES, bands.MELS, dtype=torch.bfloat16),
        torch.empty(count, dtype=torch.long),
        torch.empty(count, 256),
        len(speakers),
    )
    for batch in torch.arange(count).split(32):
        heard = []
        for number in batch.tolist():
            power, voices.length[number] = _new_voice(speakers[number % len(speakers)])
            voices.magnitude[number] = (power @ filters).sqrt()
            heard.append(power @ TEACHER_FILTERS * (TEACHER_POWER / power.sum(dim=1).mean()))
        windows = teacher(torch.cat(heard).view(-1, WINDOW, 40).bfloat16()).float()
        voices.taught[batch] = normalize(windows.view(len(batch), -1, 256).sum(dim=1))
    return voices


def smooth_noise(*shape: int, knots: int) -> torch.Tensor:
    """Curves along the last dim, through `knots` normal deviates each."""
    points = torch.randn(1, int(np.prod(shape[:-1])), knots)
    return interpolate(points, shape[-1], mode="linear", align_corners=True).view(shape)


def _new_voice(spectra: torch.Tensor) -> tuple[torch.Tensor, int]:
    """Power over (frame, bin), and the frames after which it repeats. Shifts are in nepers."""
    tempo, tract, pitch = (torch.rand(3) * 2 - 1) * torch.tensor([0.15, 0.13, 0.18])
    rows = (torch.arange(FRAMES) * tempo.exp()).long() + torch.randint(len(spectra), ())
    length, spectra = len(spectra), spectra[rows % len(spectra)].float()
    envelope = spectra @ _COSINES @ _COSINES.T
    formants = tract + 0.035 * smooth_noise(1, BINS, knots=7)
    # People who converse move their pitch more than people who read.
    melody = 1.3 * tract + pitch + (0.04 + 0.09 * torch.rand(())) * smooth_noise(FRAMES, knots=9)
    breathiness = 1 + 0.1 * smooth_noise(BINS, knots=4)
    harmonics = _stretched(spectra - envelope, melody[:, None]) * breathiness
    moved = _stretched(envelope, formants) + harmonics + 0.45 * smooth_noise(BINS, knots=20)
    return moved.exp(), min(FRAMES, int(length / tempo.exp()))


def _stretched(spectra: torch.Tensor, shift: torch.Tensor) -> torch.Tensor:
    """Spectra with all frequencies moved up by `shift`, and mirrored where that leaves a gap."""
    source = torch.arange(BINS) / shift.exp()
    source = torch.minimum(source, 2 * (BINS - 2) - source).expand_as(spectra)
    below = source.long()
    return spectra.gather(1, below).lerp(spectra.gather(1, below + 1), source - below)


_COSINES = normalize(
    torch.cos(torch.pi * (torch.arange(BINS)[:, None] + 0.5) * torch.arange(LIFTER) / BINS), dim=0
)
