"""Gaussian function mixtures on labelled curves."""
