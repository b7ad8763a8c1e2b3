"""Train the network of the tier `speech`, and write its weights into the package.

python -m jobs.train_speech [WEIGHTS.npz]

docs/speech.md says what it needs. The weights are saved as it goes, with the losses of speech
and of music printed.
"""

import sys
import time
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from gfmdask.analysis.features.bands import MELS
from gfmdask.analysis.networks.network import WEIGHTS_FOLDER, Layer, Network
from gfmdask.analysis.networks.speech import network_inputs
from jobs.training.sources import CACHE
from jobs.training.speech_bank import load_bank
from jobs.training.speech_scenes import Scenes

SEED, STEPS = 0, 26_000
BATCH_FRAMES = 16_000
SCENE_FRAMES = (80, 800, 200, 800, 400, 1000, 800)  # In turn. The short ones teach lone words.
MUSIC_WEIGHT = 0.5
LEARNING_RATE, WEIGHT_DECAY, WARM_UP = 3e-3, 0.05, 100
NARROW, WIDE, DILATIONS = 64, 80, (1, 2, 4, 8, 16, 24, 1)


class Convolution(nn.Linear):
    """A `Layer` over (scene, frame, channel). Its weights are a matrix, as Muon needs."""

    def __init__(self, inputs: int, outputs: int, taps: int, **options: int) -> None:
        super().__init__(inputs * taps, outputs)
        self.taps, self.form = taps, Layer(np.empty(0), np.empty(0), **options)

    def forward(self, frames: torch.Tensor) -> torch.Tensor:
        # On a CPU, PyTorch is fastest in two dimensions with the channels last in memory.
        form = self.form
        out = (
            functional.conv2d(
                frames[:, None].movedim(3, 1),
                self.weight.unflatten(1, (1, self.taps, -1)).movedim(3, 1),
                self.bias,
                stride=(1, form.stride),
                padding=(0, form.dilation * (self.taps // 2)),
                dilation=(1, form.dilation),
            )
            .movedim(1, 3)
            .squeeze(1)
        )
        out = out.relu() if form.relu else out
        return out + frames if form.residual else out

    def layer(self) -> Layer:
        weights = self.weight.detach().unflatten(1, (self.taps, -1)).mT.numpy()
        return self.form._replace(weights=weights, bias=self.bias.detach().numpy())


def new_model() -> nn.Sequential:
    """Steps of 20 ms and then of 40 ms. Each gives speech and music for its four frames."""
    return nn.Sequential(
        Convolution(2 * MELS, NARROW, 3, stride=2),
        Convolution(NARROW, NARROW, 3, residual=True),
        Convolution(NARROW, WIDE, 3, stride=2),
        *(Convolution(WIDE, WIDE, 3, dilation=each, residual=True) for each in DILATIONS),
        Convolution(WIDE, 4 * 2, 1, relu=False),
    )


def batch(scenes: Scenes, frames: int) -> tuple[torch.Tensor, torch.Tensor]:
    made = [scenes.scene(frames) for _ in range(min(BATCH_FRAMES // frames, 60))]
    inputs = np.stack([network_inputs(power) for power, _ in made])
    return torch.from_numpy(inputs), torch.from_numpy(np.stack([targets for _, targets in made]))


def losses(model: nn.Module, inputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """The cross-entropy of speech, and that of music."""
    with torch.autocast("cpu", torch.bfloat16):
        odds = model(inputs.bfloat16())
    return functional.binary_cross_entropy_with_logits(
        odds.float().reshape(targets.shape),
        targets.nan_to_num(),
        ~targets.isnan(),
        reduction="none",
    ).mean(dim=(0, 1))


def train(weights: Path) -> None:
    torch.set_num_threads(1)
    torch.manual_seed(SEED)
    scenes, model = Scenes(load_bank(CACHE), np.random.default_rng(SEED)), new_model()
    matrices = [layer.weight for layer in model[:-1]]
    others = [model[-1].weight, *(layer.bias for layer in model)]
    optimisers = (
        torch.optim.Muon(matrices, LEARNING_RATE, WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, LEARNING_RATE, weight_decay=0),
    )
    recent = []
    for step in range(1, STEPS + 1):
        loss = losses(model, *batch(scenes, SCENE_FRAMES[step % len(SCENE_FRAMES)]))
        (loss[0] + MUSIC_WEIGHT * loss[1]).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = LEARNING_RATE * min(step / WARM_UP, 1 - step / STEPS)
            optimiser.step()
            optimiser.zero_grad()
        recent.append(loss.detach().numpy())
        if step % 500 == 0:
            print(
                step, np.mean(recent, axis=0).round(4), f"{time.process_time():.0f} s", flush=True
            )
            Network([each.layer() for each in model]).save(weights)
            recent.clear()


if __name__ == "__main__":
    train(Path(sys.argv[1]) if len(sys.argv) > 1 else WEIGHTS_FOLDER / "speech.npz")
