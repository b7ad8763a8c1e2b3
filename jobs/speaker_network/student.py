"""The network that ships, and how it learns."""

from collections.abc import Iterator

import torch
from torch.nn.functional import conv2d, cross_entropy, normalize

from gfmdask.analysis.networks.network import Layer, Network
from gfmdask.analysis.speakers.embedding import network_input
from gfmdask.analysis.speakers.steps import STEP
from jobs.speaker_network.channels import recorded
from jobs.speaker_network.voices import Voices

# Each layer's inputs, outputs, taps, dilation and stride.
SHAPES = (
    (40, 128, 5, 1, 2),
    (128, 128, 3, 1, 2),
    (128, 128, 3, 1, 1),
    (128, 128, 3, 2, 1),
    (128, 128, 3, 2, 1),
    (128, 384, 1, 1, 1),
    (384, 128, 1, 1, 1),
)
SIZE = 64
VOICES, CROPS, CROP_FRAMES = 96, 4, 96  # A batch.
SHARPNESS, MARGIN = 16.0, 0.1  # Of the softmax over cosines.
HEAD_WEIGHTS = (1.0, 0.6)  # In the embedding, of the student's own head and the teacher's.
TEACHING = 4.0  # The weight of the teacher's loss.


class Student(torch.nn.Module):
    """Gives a vector every 40 ms. A span's embedding is the direction of their sum."""

    def __init__(self) -> None:
        super().__init__()
        self.weights = torch.nn.ParameterList(
            torch.randn(outputs, inputs * taps) / (inputs * taps) ** 0.5
            for inputs, outputs, taps, _, _ in SHAPES
        )
        self.biases = torch.nn.ParameterList(torch.zeros(shape[1]) for shape in SHAPES)

    def layers(self) -> Iterator[Layer]:
        for weights, bias, shape in zip(self.weights, self.biases, SHAPES, strict=True):
            inputs, outputs, taps, dilation, stride = shape
            relu, residual = shape is not SHAPES[-1], inputs == outputs and stride == 1
            yield Layer(weights.view(outputs, inputs, taps), bias, dilation, stride, relu, residual)

    def forward(self, frames: torch.Tensor) -> torch.Tensor:
        # As an image one pixel high with its channels last, which PyTorch convolves fastest.
        values = frames.bfloat16()[None, None].permute(0, 3, 1, 2)
        for weights, bias, dilation, stride, relu, residual in self.layers():
            steps = (1, stride), (0, dilation * (weights.shape[2] // 2)), (1, dilation)
            out = conv2d(values, weights[:, :, None].bfloat16(), bias.bfloat16(), *steps)
            out = out.relu_() if relu else out
            values = values + out if residual else out
        return values[0, :, 0].T.float()


def train(
    student: Student, voices: Voices, hiss: torch.Tensor, sounds: torch.Tensor, steps: int
) -> Iterator[tuple[float, float]]:
    """Take each step, and give its two losses."""
    centred = voices.taught - voices.taught.mean(dim=0)
    taught = normalize(centred @ torch.linalg.svd(centred, full_matrices=False).Vh[:SIZE].T)
    optimizers = (
        torch.optim.Muon(student.weights, 4e-3, 0.1, adjust_lr_fn="match_rms_adamw"),
        torch.optim.Adam(student.biases, 2e-3),
    )
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(
            each, lambda n: min((n + 1) / 50, 1, 1.5 * (1 - n / steps))
        )
        for each in optimizers
    ]
    for _ in range(steps):
        chosen = _choose(taught, voices.speakers)
        halves = _embed(student, recorded(_crops(voices, chosen), hiss, sounds))
        own, copied = halves.split(SIZE, dim=3)
        telling = _telling_apart(own)
        copying = 1 - (normalize(copied.sum(dim=2), dim=2) * taught[chosen, None]).sum(dim=2).mean()
        student.zero_grad()
        (telling + TEACHING * copying).backward()
        torch.nn.utils.clip_grad_norm_(student.parameters(), 3.0)
        for each in (*optimizers, *schedules):
            each.step()
        yield telling.item(), copying.item()


@torch.no_grad()
def finished(student: Student, voices: Voices, hiss: torch.Tensor, sounds: torch.Tensor) -> Network:
    """With both heads in the `SIZE` directions that hold most, and a second's length about 1."""
    chosen = torch.randperm(len(voices.length))[: 60 * VOICES].split(VOICES)
    heard = (_embed(student, recorded(_crops(voices, each), hiss, sounds)) for each in chosen)
    heads = torch.cat(list(heard)).mean(dim=2).view(-1, 2, SIZE)
    gains = (torch.tensor(HEAD_WEIGHTS) / heads.norm(dim=2).mean(dim=0)).repeat_interleave(SIZE)
    crops = heads.flatten(1) * gains
    directions = torch.linalg.svd(crops, full_matrices=False).Vh[:SIZE]
    projection = directions * gains * (STEP / (crops @ directions.T).norm(dim=1).mean())
    *layers, last = student.layers()
    weights = torch.einsum("po,oit->pit", projection, last.weights)
    layers.append(last._replace(weights=weights, bias=projection @ last.bias))
    return Network([Layer(each[0].numpy(), each[1].numpy(), *each[2:]) for each in layers])


def _choose(taught: torch.Tensor, speakers: int) -> torch.Tensor:
    """Voices of different speakers. In most batches they sound alike, which teaches more."""
    likeness = taught @ taught[torch.randint(len(taught), ())]
    scores = likeness + 0.5 * torch.rand(()) ** 2 * torch.randn(len(taught))
    best, rounds = scores.view(-1, speakers).max(dim=0)
    chosen = best.topk(VOICES).indices
    return rounds[chosen] * speakers + chosen


def _crops(voices: Voices, chosen: torch.Tensor) -> torch.Tensor:
    """Power over (voice, crop, frame, band). A voice's crops do not overlap."""
    length = voices.length[chosen, None, None]
    share = length // CROPS
    starts = torch.arange(CROPS)[:, None] * share
    starts = starts + torch.rand(VOICES, CROPS, 1) * (share - CROP_FRAMES)
    frames = (starts + torch.rand(VOICES, 1, 1) * length).long() + torch.arange(CROP_FRAMES)
    rows = chosen[:, None, None] * voices.magnitude.shape[1] + frames % length
    return torch.nn.functional.embedding(rows, voices.magnitude.flatten(0, 1)).float().square()


def _embed(student: Student, power: torch.Tensor) -> torch.Tensor:
    """A vector for each half of each crop. The crops are heard end to end, as turns are."""
    order = torch.randperm(VOICES * CROPS)
    frames = network_input(power.flatten(0, 1)[order].flatten(0, 1).numpy())
    vectors = student(torch.from_numpy(frames))
    halves = vectors.view(len(order), 2, -1, vectors.shape[1]).mean(dim=2)
    return halves[order.argsort()].unflatten(0, (VOICES, CROPS))


def _telling_apart(halves: torch.Tensor) -> torch.Tensor:
    """How badly each crop, and each half, picks out the other crops of its voice."""
    crops = halves.sum(dim=2, keepdim=True)
    others = normalize((crops.sum(dim=1, keepdim=True) - crops)[:, :, 0], dim=2)
    queries = normalize(torch.cat([crops, halves], dim=2), dim=3)
    cosines = torch.einsum("vcqd,wcd->cqvw", queries, others) - MARGIN * torch.eye(VOICES)
    return cross_entropy(SHARPNESS * cosines.flatten(0, 2), torch.arange(VOICES).repeat(3 * CROPS))
