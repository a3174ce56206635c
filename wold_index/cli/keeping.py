"""The commands that look after an index."""

from pathlib import Path
from typing import Any

from click import argument, command, option

from wold_index.cli import options as shared
from wold_index.cli.common import given, index_class, print_json, print_table, printable, say


@command
@shared.index
@shared.as_json
def info(path: Path, as_json: bool) -> None:
    """Show an index's size, settings and columns."""
    summary = index_class().open(path).info()
    if as_json:
        print_json(summary)
        return
    for name, value in summary.items():
        if isinstance(value, dict):
            value = [f"{key} ({member})" for key, member in value.items()]
        if value or name == "items":
            text = ", ".join(map(str, value)) if isinstance(value, list | tuple) else value
            text = f"{value:,}" if type(value) is int else text
            print(f"{name.replace('_', ' '):18}{printable(text)}")


@command
@shared.index
@shared.where
@shared.within
@option("--limit", type=int, help="At most this many items.")
@shared.as_json
def scan(path: Path, where: Any, within: Any, limit: int | None, as_json: bool) -> None:
    """List items and their metadata."""
    from wold_index.index.hits import json_value

    table = index_class().open(path).scan(where, limit, within=within)
    rows = (row for batch in table.to_batches(4096) for row in batch.to_pylist())
    if as_json:
        for row in rows:
            print_json(json_value(row))
    else:
        print_table(table.column_names, (list(row.values()) for row in rows))


@command
@shared.index
@shared.where
@shared.within
def count(path: Path, where: Any, within: Any) -> None:
    """Count the items that match."""
    print(index_class().open(path).count(where, within=within))


@command
@shared.index
@argument("ids", metavar="[ID]...", nargs=-1, help="Ids of items or of sources.")
@shared.where
def delete(path: Path, ids: tuple[str, ...], where: Any) -> None:
    """Delete items or whole sources, by id or by a condition."""
    index = index_class().open(path)
    deleted = index.delete(list(ids) or None, where=where)
    print(f"Items deleted: {deleted:,}. The index holds {len(index):,}.")


@command
@shared.index
@argument("table", type=Path, help="A CSV or Parquet table.")
@shared.metadata_key
def update_metadata(path: Path, table: Path, metadata_key: str | None) -> None:
    """Set metadata from a table with a column of file names or ids."""
    updated = index_class().open(path).update_metadata(None, table, metadata_key=metadata_key)
    print(f"Items updated: {updated:,}.")


@command
@shared.index
def verify(path: Path) -> None:
    """Checksum every file, and name those that are damaged."""
    from wold_index.index import inspection
    from wold_index.storage.folder import Folder

    inspection.verify(Folder(path))  # without opening it, which would stop at the first fault
    print("Every file is whole.")


@command
@shared.index
@shared.threads
def compact(path: Path, threads: int | None) -> None:
    """Merge the segments, drop deleted rows, refit, and rebuild the search files."""
    _reindex(path, threads=threads)


@command
@shared.index
@shared.backend
@shared.threads
def reindex(path: Path, **options: Any) -> None:
    """Change the backend or the normalization. It needs no pictures."""
    _reindex(path, **options)


@command
@shared.index
@argument("out", type=Path, help="The Parquet file to write.")
def export(path: Path, out: Path) -> None:
    """Write the live items, with their features, as one Parquet file."""
    index_class().open(path).export(out)
    say(f"Wrote {out}")


def _reindex(path: Path, **options: Any) -> None:
    index = index_class().open(path)
    index.reindex(**given(options))
    print(f"The index holds {len(index):,} items in {index.info()['bytes']:,} bytes.")
