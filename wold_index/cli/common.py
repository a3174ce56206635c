"""What the commands share: printing users' text safely, progress, and opening an index."""

import json
import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wold_index.errors import InvalidInputError

if TYPE_CHECKING:
    from PIL.Image import Image

    from wold_index.index.facade import Index


def printable(value: Any) -> str:
    """`value` as text that cannot steer a terminal, and that the terminal can encode."""
    text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(value))
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def say(message: str) -> None:
    """A line for the person, apart from the command's output."""
    print(printable(message), file=sys.stderr, flush=True)


def print_json(value: Any) -> None:
    print(json.dumps(value, allow_nan=False))


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Aligned columns, never wrapped or cut, with numbers to the right."""
    from rich.cells import cell_len

    values = [list(header), *map(list, rows)]
    lines = [[_cell(value) for value in row] for row in values]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    numeric = [any(isinstance(v, int | float) for v in c) for c in zip(*values, strict=True)]
    for line in lines:
        cells = []
        for text, width, right in zip(line, widths, numeric, strict=True):
            padding = " " * (width - cell_len(text))
            cells.append(padding + text if right else text + padding)
        print("  ".join(cells).rstrip())


def given(options: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a command's options that were set."""
    return {name: value for name, value in options.items() if value not in (None, ())}


def index_class() -> "type[Index]":
    """`Index`, with the package's warnings and compiling told to the person."""
    announce()
    from wold_index.index.facade import Index

    return Index


@cache
def announce() -> None:
    """From now on, print the package's warnings, and say so once if kernels must be compiled."""
    from numba.core import event

    class Compiling(event.Listener):
        told = False

        def on_start(self, _: Any) -> None:
            if not self.told:
                self.told = True
                say("Compiling for this machine. This takes a while, on the first run only.")

        def on_end(self, _: Any) -> None:
            pass

    class Warnings(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            say(f"warning: {record.getMessage()}")

    event.register("numba:compile", Compiling())
    logging.getLogger("wold_index").addHandler(Warnings())


@contextmanager
def progress_bar() -> Iterator[Callable[[float, int | None, int], None] | None]:
    """A callback for `progress=`, if there is a terminal to draw on."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
    )
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Looking for images", total=None)

        def update(done: float, total: int | None, items: int) -> None:
            if total is not None and done > total - 1e-6:
                bar.remove_task(bar.task_ids[0])
                bar.add_task(f"Fitting and writing {items:,} items", total=None)
            elif task in bar.task_ids:
                bar.update(task, completed=done, total=total, description=f"{items:,} items")

        yield update


def save_picture(picture: "Image", path: Path) -> None:
    try:
        picture.save(path)
    except (KeyError, ValueError) as error:  # a format that Pillow only reads, or none
        raise InvalidInputError(f"cannot write {path}: name it .png or .jpg") from error
    say(f"Wrote {path}")


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.4f}" if 1e-3 <= abs(value) < 1e3 or not value else f"{value:.6g}"
    return "" if value is None else printable(value)
