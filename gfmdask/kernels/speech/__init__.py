"""Arithmetic of the tier `speech`."""
