"""The tier `speakers`: who speaks when."""
