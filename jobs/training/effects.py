"""What a voice, a room and a channel may do to samples at 16 kHz."""

import io

import numpy as np
import soundfile
import soxr
from scipy import signal

from jobs.training.sources import RATE

CODECS = ("GSM610", "ULAW", "IMA_ADPCM", "G721_32")
WHISPER_WINDOW, WHISPER_POLES = 512, 18


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def at_speed(samples: np.ndarray, speed: float) -> np.ndarray:
    """Played faster or slower, which moves the pitch and the formants too."""
    return soxr.resample(samples, round(RATE * speed, -2), RATE, "LQ")


def in_room(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Heard near or far in a made-up room, from a booth to a hall. The echo adds to the length."""
    decay_time = log_uniform(rng, 0.15, 0.9) if rng.random() < 0.8 else rng.uniform(0.9, 2.5)
    time = np.arange(int(decay_time * RATE)) / RATE
    # Reflections grow denser with time, and high frequencies die sooner.
    echoes = rng.standard_normal(len(time)) * (rng.random(len(time)) < 0.02 + (time / 0.05) ** 2)
    low = signal.sosfilt(
        signal.butter(1, log_uniform(rng, 500, 4000), fs=RATE, output="sos"), echoes
    )
    fall = 10 ** (-3 * time / decay_time)
    response = low * fall + (echoes - low) * fall ** rng.uniform(1, 2.2)
    response[: rng.integers(16, 200)] = 0
    response /= np.linalg.norm(response)
    response[0] = 10 ** (rng.uniform(-14, 12) / 20)  # The direct sound, against the echoes.
    return signal.oaconvolve(samples, response.astype(np.float32))


def through_codec(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Sent down a telephone line at 8 kHz, and resampled to 16 kHz again."""
    narrow = soxr.resample(samples, RATE, 8000)
    narrow *= log_uniform(rng, 0.03, 2) / abs(narrow).max()
    file = io.BytesIO()
    soundfile.write(file, narrow.clip(-0.99, 0.99), 8000, rng.choice(CODECS), format="WAV")
    decoded, _ = soundfile.read(io.BytesIO(file.getvalue()), len(narrow), dtype="float32")
    return soxr.resample(decoded, 8000, RATE)


def whispered(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """With noise in place of the voice's source, by linear prediction."""
    stft = {"nperseg": WHISPER_WINDOW, "noverlap": WHISPER_WINDOW * 3 // 4}
    padded = np.pad(samples, (0, WHISPER_WINDOW))
    lags = np.fft.irfft(abs(signal.stft(padded, **stft)[2].T.astype(complex)) ** 2)
    lags[:, 0] = lags[:, 0] * (1 + 1e-6) + 1e-20
    order = np.arange(WHISPER_POLES)
    matrices, right = lags[:, abs(order - order[:, None])], lags[:, 1 : WHISPER_POLES + 1]
    poles = np.linalg.solve(matrices, right[..., None])[..., 0]
    gain = np.sqrt(abs(lags[:, :1] - (poles * right).sum(axis=1, keepdims=True)))
    inverse = np.fft.rfft(np.column_stack([np.ones(len(poles)), -poles]), WHISPER_WINDOW)
    noise = signal.stft(rng.standard_normal(len(padded)), **stft)[2]
    whisper = signal.istft(noise * (gain / abs(inverse)).T, **stft)[1][: len(samples)]
    # A real whisper has little under 500 Hz.
    tilt = rng.choice([0, 0.9, 1])
    return signal.lfilter([1, -tilt], [1], whisper).astype(np.float32)
