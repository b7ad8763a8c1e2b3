"""Train the network of the tier `speech`, and write its weights into the package.

python -m jobs.train_speech [WEIGHTS.npz]

docs/speech.md says what it needs.
"""

import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from gfmdask.analysis.features.bands import MELS
from gfmdask.analysis.networks.network import WEIGHTS_FOLDER, Layer, Network
from gfmdask.analysis.networks.speech import network_inputs
from jobs.training.sources import CACHE
from jobs.training.speech_bank import Bank, load_bank
from jobs.training.speech_scenes import Scenes


class Round(NamedTuple):
    """The learning rate falls to zero in each round."""

    seed: int
    steps: int
    learning_rate: float
    hard: bool


# The first round learns the clear cases, and the second adds the hard ones.
ROUNDS = (Round(0, 26_000, 3e-3, hard=False), Round(1, 6_000, 1.2e-3, hard=True))
BATCH_FRAMES = 16_000
SCENE_FRAMES = (80, 800, 200, 800, 400, 1000, 800)  # In turn. The short ones teach lone words.
MUSIC_WEIGHT = 0.5
WEIGHT_DECAY, WARM_UP = 0.05, 100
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


def train(model: nn.Sequential, bank: Bank, plan: Round) -> Network:
    scenes = Scenes(bank, np.random.default_rng(plan.seed), plan.hard)
    matrices = [layer.weight for layer in model[:-1]]
    others = [model[-1].weight, *(layer.bias for layer in model)]
    optimisers = (
        torch.optim.Muon(matrices, weight_decay=WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, weight_decay=0),
    )
    recent = []
    for step in range(1, plan.steps + 1):
        loss = losses(model, *batch(scenes, SCENE_FRAMES[step % len(SCENE_FRAMES)]))
        (loss[0] + MUSIC_WEIGHT * loss[1]).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1)
        rate = plan.learning_rate * min(step / WARM_UP, 1 - step / plan.steps)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = rate
            optimiser.step()
            optimiser.zero_grad()
        recent.append(loss.detach().numpy())
        if step % 500 == 0:
            print(f"step {step}: losses of speech and music {np.mean(recent, axis=0)}", flush=True)
            recent.clear()
    model.half().float()  # So that the next round starts from just what was saved.
    return Network([each.layer() for each in model])


def main(weights: Path) -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    model, bank = new_model(), load_bank(CACHE)
    for plan in ROUNDS:
        train(model, bank, plan).save(weights)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else WEIGHTS_FOLDER / "speech.npz")
