"""Arithmetic of the tier `speakers`."""
