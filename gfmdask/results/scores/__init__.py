"""Scoring a store against a reference, and tuning to one."""
