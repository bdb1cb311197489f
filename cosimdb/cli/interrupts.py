"""End on Ctrl-C or SIGTERM as on an error: by unwinding, which removes all that is half done."""

import math
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Timer
from typing import Any

from cosimdb.cli.terminal import say

GRACE_SECONDS = 2
"""For so long after a signal, others are ignored, since `timeout` sends two.

A longer time protects a slower clean-up, but the user must wait longer to cut one short.
"""
RESEND_DELAY_SECONDS = 0.01
STOP_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]


def ignore_signals() -> None:
    """Ignore the stop signals from now on. Once a change takes effect, the command must finish."""
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)


@contextmanager
def exit_on_signal() -> Iterator[None]:
    """Unwind the block on a stop signal, and exit with the code 128 + the signal's number.

    After a signal, any error counts as the interruption, since libraries turn KeyboardInterrupt
    into errors of their own.
    """
    handler = _SignalHandler()
    sys.unraisablehook = handler.on_unraisable
    # A signal that is already ignored, as under nohup, stays so.
    handled = [number for number in STOP_SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
    try:
        for number in handled:
            signal.signal(number, handler)
        yield
    except BaseException:
        handler.ignore_until = math.inf
        if handler.received is None:
            raise
        with suppress(OSError):  # the terminal may be gone
            say("Interrupted.")
        sys.exit(128 + handler.received)
    finally:
        for number in handled:
            if signal.getsignal(number) is handler:  # `ignore_signals` must hold until the exit
                signal.signal(number, signal.SIG_DFL)


class _SignalHandler:
    """Raises KeyboardInterrupt on a signal, and remembers which signal it was."""

    def __init__(self) -> None:
        self.received: int | None = None
        self.ignore_until = -math.inf
        self._usual_hook = sys.unraisablehook

    def __call__(self, number: int, frame: Any) -> None:
        now = time.monotonic()
        if now > self.ignore_until:
            self.received = number
            self.ignore_until = now + GRACE_SECONDS
            raise KeyboardInterrupt

    def on_unraisable(self, unraisable: Any) -> None:
        """Send the signal again if Python dropped its exception, in a finaliser or a callback."""
        if self.received is None:
            self._usual_hook(unraisable)
        elif unraisable.exc_type is KeyboardInterrupt:
            self.ignore_until = -math.inf
            Timer(RESEND_DELAY_SECONDS, signal.raise_signal, [self.received]).start()
