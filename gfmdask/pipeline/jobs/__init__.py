"""The pieces of work that run on workers. Each may be repeated, and none returns an array."""
