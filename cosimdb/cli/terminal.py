"""Messages, progress bars and figures."""

import json
import logging
import re
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from threading import Lock
from typing import Any

from cosimdb.workers import Progress

PATIENCE = 0.7
"""Seconds of work before a progress bar appears."""
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class _Bar:
    """One bar, which follows the stages. Any other output ends it."""

    def __init__(self) -> None:
        self.display: Any = None
        self.stage, self.due = "", 0.0
        self.lock = Lock()

    def show(self, stage: str, done: int, total: int | None) -> None:
        if time.monotonic() >= self.due:
            with self.lock:  # any thread may be the one that compiles
                self._draw(stage, done, total)

    def _draw(self, stage: str, done: int, total: int | None) -> None:
        if self.display is None:
            from rich import console, progress

            columns = "{task.description}", progress.BarColumn(), "{task.fields[count]}"
            terminal = console.Console(stderr=True)
            self.display = progress.Progress(
                *columns, console=terminal, transient=True, redirect_stdout=False
            )
            self.display.start()
            self.stage = ""
        if stage != self.stage:
            for task in self.display.task_ids:
                self.display.remove_task(task)
            self.stage, self.task = stage, self.display.add_task(stage, total=total, count="")
        count = f"{done / total:.0%}" if total else f"{done:,}"
        self.display.update(self.task, completed=done, count=count)

    def end(self) -> None:
        if self.display is not None:
            self.display.stop()
        self.display = None


_bar = _Bar()


@contextmanager
def progress_bars() -> Iterator[Progress | None]:
    _bar.due = time.monotonic() + PATIENCE
    try:
        yield _bar.show if sys.stderr.isatty() else None
    finally:
        _bar.end()


def no_progress_bars() -> None:
    """For a command that is about to stream its results to the same terminal."""
    _bar.due = float("inf")
    _bar.end()


def say(message: str, stream: Any = None) -> None:
    """Users' text may be part of a message, and must not steer the terminal."""
    _bar.end()
    plain = _CONTROL.sub(lambda found: repr(found[0])[1:-1], message)
    (stream or sys.stderr).write(plain + "\n")


def show_log() -> None:
    class Handler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if record.name != steps.name:
                say(record.getMessage())
            elif sys.stderr.isatty():
                _bar.show(*record.args or ())

    steps = logging.getLogger("cosimdb.progress")
    steps.setLevel(logging.DEBUG)
    log = logging.getLogger("cosimdb")
    log.handlers = [Handler()]
    log.setLevel(logging.INFO)


def print_json(report: Mapping[str, Any]) -> None:
    _bar.end()
    sys.stdout.write(json.dumps(report) + "\n")


def print_figures(figures: Mapping[str, Any]) -> None:
    """One figure a line, for people."""
    width = max(map(len, figures))
    for name, value in figures.items():
        say(f"{name.replace('_', ' '):{width}}  {_figure(value)}", sys.stdout)


def _figure(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.4f}"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:,}" if isinstance(value, int) else "-" if value is None else str(value)
