"""A stage of one's own: where two people speak at once, by pyannote's segmentation model.

    pip install onnxruntime huggingface_hub
    gfmdask run CORPUS STORE --stage jobs.overlap:overlap

Each worker fetches the model (6 MB, MIT licence) from huggingface.co, once.
"""

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from scipy.special import softmax

import gfmdask

RATE, SECONDS = 16_000, 10  # What the model was trained on.
FIRST_CENTRE, STEP = 495, 270  # Of its frames, in samples.
PAIRS = slice(4, 7)  # Its classes are silence, three speakers alone, and their three pairs.


def load_model() -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # A worker has one core.
    path = hf_hub_download("onnx-community/pyannote-segmentation-3.0", "onnx/model.onnx")
    return onnxruntime.InferenceSession(path, options)


@gfmdask.stage("tier", rate=RATE, block=60, model=load_model, columns={"probability": float})
def overlap(samples, model, threshold=0.5):
    """Stretches in which two people speak at once."""
    windows = np.pad(samples, (0, -len(samples) % (SECONDS * RATE))).reshape(-1, 1, SECONDS * RATE)
    (logits,) = model.run(None, {"input_values": windows})
    probability = softmax(logits, axis=2)[:, :, PAIRS].sum(axis=2).ravel()
    centres = FIRST_CENTRE + STEP * np.arange(logits.shape[1])
    centres = (SECONDS * RATE * np.arange(len(windows))[:, None] + centres).ravel()
    overlapped = (probability > threshold) & (centres + STEP / 2 <= len(samples))
    edges = np.flatnonzero(np.diff(overlapped, prepend=False, append=False))
    for first, stop in edges.reshape(-1, 2):
        start, end = centres[first] - STEP / 2, centres[stop - 1] + STEP / 2
        yield start / RATE, end / RATE, "overlap", probability[first:stop].mean()
