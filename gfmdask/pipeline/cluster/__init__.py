"""Reach workers, and run jobs on them whatever happens to them."""
