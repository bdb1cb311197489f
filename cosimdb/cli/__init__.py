"""The command line. Results go to stdout; progress and messages go to stderr."""

import gc
import os
import sys

from cosimdb.cli import commands  # noqa: F401 - importing it adds the commands to `app`
from cosimdb.cli.application import app
from cosimdb.cli.interrupts import exit_on_signal
from cosimdb.cli.terminal import say, show_log
from cosimdb.errors import CosimError, StoreBusyError

__all__ = ["app", "main"]

EXIT_FAILED = 1
EXIT_BUSY = 75  # EX_TEMPFAIL in sysexits.h: try again later


def main() -> None:
    """Run the command in `sys.argv`, and exit. An error that the user can mend gives one line."""
    gc.set_threshold(200_000, 20, 50)  # millions of small records pass through, in no cycles
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    show_log()
    try:
        with exit_on_signal():
            app(prog_name="cosimdb")
    except CosimError as error:
        say(f"error: {error}")
        sys.exit(EXIT_BUSY if isinstance(error, StoreBusyError) else EXIT_FAILED)
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        say(f"error: {cause}")
        sys.exit(EXIT_FAILED)
    except MemoryError:
        say("error: out of memory. The store is unchanged.")
        sys.exit(EXIT_FAILED)
    finally:
        gc.freeze()  # spares the exit a last collection
