"""An evaluation as one self-contained HTML page."""

from cosimdb.report.page import AUTOMATED, render_report

__all__ = ["AUTOMATED", "render_report"]
