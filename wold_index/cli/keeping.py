"""The commands that look after an index."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from wold_index.cli import options as shared
from wold_index.cli.common import (
    given,
    index_class,
    parse_json,
    print_json,
    print_table,
    printable,
    say,
)

Ids = Annotated[list[str] | None, Argument(metavar="ID...", help="Ids of items or of sources.")]


def info(path: shared.IndexPath, as_json: shared.AsJson = False) -> None:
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


def scan(
    path: shared.IndexPath,
    where: shared.Where = None,
    within: shared.Within = None,
    limit: Annotated[int | None, Option(help="At most this many items.")] = None,
    as_json: shared.AsJson = False,
) -> None:
    """List items and their metadata."""
    from wold_index.index.hits import json_value

    table = index_class().open(path).scan(parse_json("--where", where), limit, within=within)
    rows = (row for batch in table.to_batches(4096) for row in batch.to_pylist())
    if as_json:
        for row in rows:
            print_json(json_value(row))
    else:
        print_table(table.column_names, (list(row.values()) for row in rows))


def count(path: shared.IndexPath, where: shared.Where = None, within: shared.Within = None) -> None:
    """Count the items that match."""
    print(index_class().open(path).count(parse_json("--where", where), within=within))


def delete(path: shared.IndexPath, ids: Ids = None, where: shared.Where = None) -> None:
    """Delete items or whole sources, by id or by a condition."""
    index = index_class().open(path)
    deleted = index.delete(ids or None, where=parse_json("--where", where))
    print(f"Items deleted: {deleted:,}. The index holds {len(index):,}.")


def update_metadata(
    path: shared.IndexPath,
    table: Annotated[Path, Argument(metavar="TABLE", help="A CSV or Parquet table.")],
    metadata_key: shared.MetadataKey = None,
) -> None:
    """Set metadata from a table with a column of file names or ids."""
    updated = index_class().open(path).update_metadata(None, table, metadata_key=metadata_key)
    print(f"Items updated: {updated:,}.")


def verify(path: shared.IndexPath) -> None:
    """Checksum every file, and name those that are damaged."""
    from wold_index.index import inspection
    from wold_index.storage.folder import Folder

    inspection.verify(Folder(path))  # without opening it, which would stop at the first fault
    print("Every file is whole.")


def compact(path: shared.IndexPath, threads: shared.Threads = None) -> None:
    """Merge the segments, drop deleted rows, refit, and rebuild the search files."""
    reindex(path, threads=threads)


def reindex(
    path: shared.IndexPath,
    backend: shared.Backend = None,
    backend_options: shared.BackendOptions = None,
    normalization: shared.Normalization = None,
    threads: shared.Threads = None,
) -> None:
    """Change the backend or the normalization. It needs no pictures."""
    options = given(locals(), ("backend", "normalization", "threads"))
    index = index_class().open(path)
    index.reindex(backend_options=parse_json("--backend-options", backend_options), **options)
    print(f"The index holds {len(index):,} items in {index.info()['bytes']:,} bytes.")


def export(
    path: shared.IndexPath,
    out: Annotated[Path, Argument(metavar="OUT", help="The Parquet file to write.")],
) -> None:
    """Write the live items, with their features, as one Parquet file."""
    index_class().open(path).export(out)
    say(f"Wrote {out}")
