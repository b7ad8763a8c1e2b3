"""The labelled functions, and the description of what they give."""
