"""The arithmetic of the tracks: pitch, formants, voice quality and spectral moments."""
