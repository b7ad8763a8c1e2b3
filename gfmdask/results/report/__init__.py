"""One page that sums up a store."""

from gfmdask.results.report.page import write_report

__all__ = ["write_report"]
