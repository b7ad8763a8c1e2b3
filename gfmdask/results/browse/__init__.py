"""A page on which to see and hear the hits of a query."""
