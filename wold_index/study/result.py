"""What a study returns, and the files it writes."""

import importlib
import io
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from wold_index.errors import import_extra
from wold_index.storage.files import storage_errors

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# What Markdown would take for markup, for mathematics, or for the start of a link.
_MARKUP = re.compile(r"[\\`*_\[\]<>|&~$@]|:(?=\S)|(?<=www)\.", re.IGNORECASE)


@dataclass(frozen=True)
class Sheet:
    """A table for people to read."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def to_markdown(self) -> str:
        lines = [" | ".join(map(_literal, row)) for row in (self.header, *self.rows)]
        lines.insert(1, " | ".join(["---", *["--:"] * (len(self.header) - 1)]))
        return f"## {self.title}\n\n" + "\n".join(f"| {line} |" for line in lines)


@dataclass(frozen=True, repr=False)
class Study:
    """
    tables: every figure, unrounded. The first is the summary, which is also `table`.
    sheets, appendix: the same, rounded for reading. The command prints `sheets`.
    notes: what was measured, and what follows from it.
    command: the command that the study recommends, if any.
    """

    name: str
    tables: dict[str, pa.Table]
    sheets: Sequence[Sheet]
    notes: Sequence[str]
    appendix: Sequence[Sheet] = ()
    command: str | None = None

    @property
    def table(self) -> pa.Table:
        return next(iter(self.tables.values()))

    def to_markdown(self) -> str:
        parts = [f"# Study: {self.name}", *map(_literal, self.notes)]
        parts += [sheet.to_markdown() for sheet in (*self.sheets, *self.appendix)]
        parts += ["Recommended:", f"    {_visible(self.command)}"] if self.command else []
        return "\n\n".join(parts) + "\n"

    def figure(self) -> "Figure":
        """The plot. It needs the `study` extra."""
        import_extra("matplotlib", "study")
        return importlib.import_module(f"wold_index.pictures.plots_{self.name}").draw(self.tables)

    def save(self, folder: str | os.PathLike[str]) -> list[Path]:
        """Write NAME.md, NAME.png, NAME.parquet and a NAME-TABLE.parquet for each other table."""
        import pyarrow.parquet as pq

        contents = {".md": self.to_markdown().encode(), ".png": self._png()}
        for name, table in self.tables.items():
            pq.write_table(table, buffer := io.BytesIO())
            contents[".parquet" if table is self.table else f"-{name}.parquet"] = buffer.getvalue()
        paths = [Path(folder, self.name + ending) for ending in contents]
        with storage_errors("write to", folder):
            Path(folder).mkdir(parents=True, exist_ok=True)
            for path, content in zip(paths, contents.values(), strict=True):
                path.write_bytes(content)
        return paths

    def __repr__(self) -> str:
        return f"Study({self.name!r}, tables: {', '.join(self.tables)})"

    def _repr_markdown_(self) -> str:
        return self.to_markdown()

    def _png(self) -> bytes:
        self.figure().savefig(buffer := io.BytesIO(), format="png", dpi="figure")
        return buffer.getvalue()


def percent(share: float) -> str:
    return f"{100 * share:z.1f}"


def with_limits(row: dict[str, Any], name: str) -> str:
    return f"{percent(row[name])} ({percent(row[f'{name}_low'])} to {percent(row[f'{name}_high'])})"


def rounded(number: float) -> str:
    """Three figures, or all of those before the point."""
    return f"{number:,.0f}" if abs(number) >= 99.95 else f"{number:.3g}"


def _visible(text: Any) -> str:
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


def _literal(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", _visible(text))
