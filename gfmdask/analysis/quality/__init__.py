"""How good the audio is: level, clipping, noise, bandwidth and music."""
