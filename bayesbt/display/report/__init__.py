"""One page that says what the fits found, shows it, and tells how to get it again."""

from bayesbt.display.report.page import Report, make_report

__all__ = ["Report", "make_report"]
