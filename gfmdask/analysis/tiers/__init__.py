"""The tiers `phones`, `speech` and `changes`, from a recording's features."""
