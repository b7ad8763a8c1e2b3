"""What the tiers read, measured once from the audio."""
