"""Settings of the spectrogram."""

from pydantic import Field

from gfmdask.settings.section import Section


class SpectrogramSettings(Section):
    rate: int = Field(16_000, ge=1_000, le=384_000)
    """The sampling rate in Hz to which the audio is converted for the spectrogram."""
    window: int = Field(512, ge=16, le=16_384)
    """The length of the Gaussian window, in samples at that rate: 512 samples at 16,000 Hz last
    32 ms. A longer window shows finer detail in frequency, and less in time."""
    sigmas: float = Field(6.0, ge=2, le=16)
    """How many standard deviations the window spans: σ = window / sigmas."""
    hop: float = Field(0.01, ge=0.001, le=1)
    """The time in seconds from one frame to the next. It is rounded to whole samples."""

    @property
    def hop_samples(self) -> int:
        return round(self.hop * self.rate)

    @property
    def sigma_seconds(self) -> float:
        return self.window / self.sigmas / self.rate

    def bandwidth(self, source_rate: float) -> float:
        """In Hz: audio at `source_rate` gives no signal in the bins above."""
        return min(source_rate, self.rate) / 2
