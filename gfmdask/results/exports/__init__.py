"""Segments in the formats that other tools read."""
