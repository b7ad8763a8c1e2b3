"""Typed settings, checked once. `model.Settings` holds a section from each other module."""
