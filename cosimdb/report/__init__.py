"""An evaluation as one self-contained HTML page."""

from cosimdb.report.automation import AUTOMATED
from cosimdb.report.page import render_report

__all__ = ["AUTOMATED", "render_report"]
