"""The one segmenter, on any features."""
