"""Spectrograms, Gaussian function mixtures and segments for a whole audio corpus."""
