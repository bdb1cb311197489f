"""What the command line prints: progress bars, messages, figures and rows."""

import json
import logging
import math
import re
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from threading import Lock
from typing import Any, TextIO

from cosimdb.workers import Progress

BAR_DELAY_SECONDS = 0.7
"""The work before a bar appears. A longer delay spares more short commands a flicker, but leaves
the user longer with no sign of life."""
CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")  # all but tab and newline


class _ProgressBar:
    """The one bar on stderr, which shows the current stage. Any other output closes it."""

    def __init__(self) -> None:
        self.hidden_until = 0.0
        self._display: Any = None  # rich's Progress, while the bar is shown
        self._task: Any = None  # the display's id for the stage
        self._stage = ""
        self._lock = Lock()

    def show(self, stage: str, done: int, total: int | None) -> None:
        if time.monotonic() < self.hidden_until:
            return
        with self._lock:  # any thread may report progress
            if self._display is None:
                self._open()
            if stage != self._stage:
                self._start_stage(stage, total)
            count = f"{done / total:.0%}" if total else f"{done:,}"
            self._display.update(self._task, completed=done, count=count)

    def close(self) -> None:
        if self._display is not None:
            self._display.stop()
        self._display = None

    def _open(self) -> None:
        from rich import console, progress  # short commands do not wait for rich

        self._display = progress.Progress(
            "{task.description}",
            progress.BarColumn(),
            "{task.fields[count]}",
            console=console.Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )
        self._display.start()
        self._stage = ""

    def _start_stage(self, stage: str, total: int | None) -> None:
        for task in self._display.task_ids:
            self._display.remove_task(task)
        self._task = self._display.add_task(stage, total=total, count="")
        self._stage = stage


_bar = _ProgressBar()


@contextmanager
def progress_bars() -> Iterator[Progress | None]:
    """Yield a function that shows progress, or None if stderr is not a terminal."""
    _bar.hidden_until = time.monotonic() + BAR_DELAY_SECONDS
    try:
        yield _bar.show if sys.stderr.isatty() else None
    finally:
        _bar.close()


def stop_progress_bars() -> None:
    """Show no more bars, as when results are about to stream to the same terminal."""
    _bar.hidden_until = math.inf
    _bar.close()


def say(message: str, stream: TextIO | None = None) -> None:
    """Write a line, by default to stderr.

    Control characters are escaped, since users' text in a message must not steer the terminal.
    """
    _bar.close()
    escaped = CONTROL_CHARACTER.sub(_escape, message)
    (stream or sys.stderr).write(escaped + "\n")


def _escape(match: re.Match[str]) -> str:
    return match[0].encode("unicode_escape").decode()


class _LogHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


def show_log() -> None:
    """Send the package's log messages to stderr."""
    log = logging.getLogger("cosimdb")
    log.handlers = [_LogHandler()]
    log.setLevel(logging.INFO)


def print_json(report: Mapping[str, Any]) -> None:
    _bar.close()
    sys.stdout.write(json.dumps(report) + "\n")


def print_rows(rows: Any, format: str | None) -> None:
    """Print the rows that a method of the store returned, in one of the output formats."""
    from cosimdb.writers.rows import write_records  # `--help` does not wait for the writers

    stop_progress_bars()
    write_records(rows, format, None)


def print_figures(figures: Mapping[str, Any]) -> None:
    """Print a line for each figure, with the names in one column and the values in another."""
    width = max(map(len, figures))
    for name, value in figures.items():
        title = name.replace("_", " ")
        say(f"{title:{width}}  {_format_figure(value)}", sys.stdout)


def _format_figure(value: Any) -> str:
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, float):
        return f"{value:.4f}"
    return str(value)
