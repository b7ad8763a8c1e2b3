"""What rooms, microphones, telephones and codecs do to mel power.

The crops of one voice share a room and a microphone, as one person's turns do. Noise is drawn
for each crop, as it tells nothing of who speaks. Power is over (voice, crop, frame, band).
"""

import torch

from gfmdask.analysis.features import bands
from jobs.speaker_network.voices import BINS, FILTERS, smooth_noise

HERTZ = torch.linspace(1, bands.RATE / 2, BINS)
BAND_MEANS = torch.nn.functional.normalize(torch.tensor(FILTERS), p=1).T


def recorded(power: torch.Tensor, hiss: torch.Tensor, sounds: torch.Tensor) -> torch.Tensor:
    """The voices of one made-up recording. `hiss` and `sounds` are long runs of mel power."""
    voices, crops, _, mels = power.shape
    effort = smooth_noise(voices, crops, 1, mels, knots=3) * _between(0.5, 3)
    power = power * _gain(effort)
    if _chance(0.35):
        power = _reverberant(power, hiss)
    power = power / power.mean(dim=(2, 3), keepdim=True)
    if _chance(0.7):
        noise = _excerpts(sounds if _chance(0.4) else hiss, power)
        noise = noise * _gain(6 * smooth_noise(voices, crops, 1, mels, knots=4))
        ratio = _between(8, 40) + 4 * torch.randn(voices, crops, 1, 1)
        power = power + noise * (_gain(-ratio) / noise.mean(dim=(2, 3), keepdim=True))
    if _chance(0.15):  # Others talk in the background.
        power = power + power.roll(1, 0).roll(1, 1) * _gain(-_between(12, 25, voices, crops, 1, 1))
    if _chance(0.5):
        power = _coded(power, hiss)
    microphone = _gain(smooth_noise(voices, 1, 1, mels, knots=10) * _between(0, 3))
    return power * (microphone * _passband(voices) * _gain(3 * torch.randn(voices, crops, 1, 1)))


def _reverberant(power: torch.Tensor, hiss: torch.Tensor) -> torch.Tensor:
    voices, _, frames, _ = power.shape
    lag = torch.arange(frames)[:, None] - torch.arange(frames)
    tail = _gain(-60 * lag.abs() / _between(15, 80)) * (lag > 1)  # It dies in 0.15 to 0.8 s.
    distance = _gain(_between(-14, 0) + 3 * torch.randn(voices, 1, 1, 1))
    return power + (tail / tail[-1].sum()) @ power * _excerpts(hiss, power) * distance


def _coded(power: torch.Tensor, hiss: torch.Tensor) -> torch.Tensor:
    """A codec blurs the bands and adds noise that follows the level. A gate mutes weak sound."""
    each = len(power), 1, 1, 1
    level = power.mean(dim=3, keepdim=True)
    error = _excerpts(hiss, power)
    power = power * error.lerp(torch.ones(()), _between(0.4, 1, *each))
    power = power + error * (level * _gain(-_between(18, 45, *each)))
    gate = level / (level + _gain(-_between(15, 60, *each)))
    return power * (gate * (level + 0.01) ** -_between(0, 0.3, *each))


def _passband(voices: int) -> torch.Tensor:
    if _chance(0.55):  # A telephone.
        top, low, high = 3900, _between(20, 330, voices, 1), _between(3300, 4300, voices, 1)
        if _chance(0.5):
            low, high = low[:1], high[:1]
    else:
        top = 8000 if _chance(0.75) else _between(5000, 7500)
        low, high = _between(20, 150, 1, 1), torch.tensor(2e4)
    response = (top >= HERTZ) / (1 + (low / HERTZ) ** 6) / (1 + (HERTZ / high) ** 50)
    return (response @ BAND_MEANS)[:, None, None]


def _excerpts(source: torch.Tensor, like: torch.Tensor) -> torch.Tensor:
    starts = torch.randint(len(source) - like.shape[2], (*like.shape[:2], 1))
    return torch.nn.functional.embedding(starts + torch.arange(like.shape[2]), source)


def _gain(decibels: torch.Tensor) -> torch.Tensor:
    return 10 ** (decibels / 10)


def _between(low: float, high: float, *shape: int) -> torch.Tensor:
    return low + (high - low) * torch.rand(shape)


def _chance(share: float) -> bool:
    return bool(torch.rand(()) < share)
