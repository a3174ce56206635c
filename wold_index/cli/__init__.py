"""The command line. Its modules import the rest of the package late, so that --help is quick."""

import atexit
import gc
import os
import sys

from wold_index.errors import WoldIndexError


def main() -> None:
    """Run a command. An error raised on purpose is one line, and exit status 1."""
    _tune_process()
    from wold_index.cli.app import app
    from wold_index.cli.common import say

    try:
        try:
            app(prog_name="wold-index")
        finally:
            _flush_output()
    except BrokenPipeError:  # the reader has had enough, as in `| head`
        sys.exit(1)
    except (WoldIndexError, OSError, MemoryError) as error:
        say(f"error: {str(error) or 'out of memory'}")
        sys.exit(1)


def _flush_output() -> None:
    """If this were left to the interpreter's exit, a failure would print as a stray exception."""
    try:
        print(end="", flush=True)
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise


def _tune_process() -> None:
    # Idle BLAS threads spin on the cores that our own threads need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and no garbage. Walking them, now and at exit, is wasted time.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
