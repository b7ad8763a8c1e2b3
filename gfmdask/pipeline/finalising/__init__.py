"""The last part of a run: put the tables in their order, and erase what no recording owns."""
