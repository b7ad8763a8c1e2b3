"""A row of measures for each span of a tier."""
