"""A module per command, holding a click command of the same name.

Each imports what it needs inside its function, so that `--help` answers at once.
"""
