"""The command line. Results go to stdout; progress and messages go to stderr."""

import gc
import os
import sys

from cosimdb.cli import classifying, inspecting, updating
from cosimdb.cli.application import app
from cosimdb.cli.interrupts import ending_cleanly
from cosimdb.cli.terminal import say, show_log
from cosimdb.errors import CosimError, StoreBusyError

__all__ = ["app", "classifying", "inspecting", "main", "updating"]

FAILED, BUSY = 1, 75


def main() -> None:
    gc.set_threshold(200_000, 20, 50)  # millions of small records pass through, in no cycles
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    show_log()
    try:
        with ending_cleanly():
            app(prog_name="cosimdb")
    except CosimError as error:
        say(f"error: {error}")
        sys.exit(BUSY if isinstance(error, StoreBusyError) else FAILED)
    except OSError as error:
        say(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
        sys.exit(FAILED)
    except MemoryError:
        say("error: out of memory. The store is unchanged.")
        sys.exit(FAILED)
    finally:
        gc.freeze()  # spares the exit a last collection
