"""The first part of a run: bring the plan up to date with the corpus and the settings."""
