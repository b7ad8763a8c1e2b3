"""Write gfmdask/analysis/networks/speakers.npz: `python -m jobs.speaker_network [CACHE]`.

It needs Debian 12, GFMDASK_DATA, the extra `training` and `pip install --no-deps resemblyzer`.
Downloads and the made-up voices are kept in the folder CACHE. It takes 7 minutes on one core.
"""

import sys
from pathlib import Path

import numpy as np
import torch

from gfmdask.analysis.networks.network import WEIGHTS_FOLDER
from gfmdask.stages.in_memory import computed
from jobs.speaker_network.speakers import real_speakers
from jobs.speaker_network.student import Student, finished, train
from jobs.speaker_network.voices import make_voices
from jobs.training.sources import CACHE, RATE, Source, cached, clips

VOICES_EACH, STEPS = 40, 2500  # Longer training fits these few speakers, and others no better.


def noises(cache: Path) -> tuple[torch.Tensor, torch.Tensor]:
    """The mel power of white noise, with a mean of 1 in each band, and that of other sounds."""
    hiss = _mel_power(np.random.default_rng(0).standard_normal(120 * RATE))
    sounds = [_mel_power(clip.samples) for clip in clips(Source("environment"), cache)]
    return hiss / hiss.mean(dim=0), torch.cat([each / each.mean() + 1e-4 for each in sounds])


def _mel_power(samples: np.ndarray) -> torch.Tensor:
    arrays = computed("mel", samples, RATE).arrays
    return torch.tensor(arrays["mel"] * arrays["level"][:, None]).square()


def main(cache: Path) -> None:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(0)
    voices = cached(
        cache / f"voices-{VOICES_EACH}", lambda: make_voices(real_speakers(cache), VOICES_EACH)
    )
    torch.manual_seed(0)
    student, material = Student(), (voices, *noises(cache))
    for step, losses in enumerate(train(student, *material, STEPS), 1):
        if step % 250 == 0:
            print(step, *np.round(losses, 3), flush=True)
    torch.manual_seed(0)
    finished(student.requires_grad_(False), *material).save(WEIGHTS_FOLDER / "speakers.npz")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else CACHE)
