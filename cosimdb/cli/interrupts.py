"""End on Ctrl-C or SIGTERM as on an error: by unwinding, which removes all that is half done."""

import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Timer
from typing import Any

from cosimdb.cli.terminal import say

GRACE = 2
"""Seconds in which a second signal does not disturb the clearing up. `timeout` sends two."""
_SIGNALS = [getattr(signal, it) for it in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, it)]


def ignore_signals() -> None:
    """For the moment before a change takes effect: from then on, the command must end as done."""
    for number in _SIGNALS:
        signal.signal(number, signal.SIG_IGN)


@contextmanager
def ending_cleanly() -> Iterator[None]:
    """After a signal, whatever error ends the block gives the exit code 128 + its number.

    Libraries turn an interruption into errors of their own, so the error's type says nothing.
    """
    received, raised_at = 0, -float("inf")

    def interrupt(number: int, _: Any) -> None:
        nonlocal received, raised_at
        if time.monotonic() > raised_at + GRACE:
            received, raised_at = number, time.monotonic()
            raise KeyboardInterrupt

    def when_swallowed(unraisable: Any) -> None:
        """Python drops an exception in a finaliser or a callback, so send the signal again."""
        nonlocal raised_at
        if not received:
            return usual_hook(unraisable)
        if unraisable.exc_type is KeyboardInterrupt:
            raised_at = -float("inf")
            Timer(0.01, signal.raise_signal, [received]).start()
        return None

    handled = [it for it in _SIGNALS if signal.getsignal(it) != signal.SIG_IGN]  # as under nohup
    usual_hook, sys.unraisablehook = sys.unraisablehook, when_swallowed
    try:
        for number in handled:
            signal.signal(number, interrupt)
        yield
    except BaseException:
        raised_at = float("inf")
        if not received:
            raise
        with suppress(OSError):  # the terminal may be gone
            say("Interrupted.")
        sys.exit(128 + received)
    finally:
        for number in handled:
            if signal.getsignal(number) is interrupt:
                signal.signal(number, signal.SIG_DFL)
