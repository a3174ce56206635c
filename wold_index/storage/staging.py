"""Described rows that wait for their commit. They outlive a crash, so that a build can resume."""

import json
import os
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from wold_index.errors import DamagedIndexError
from wold_index.storage import files
from wold_index.storage.arrays import table_bytes, table_from_bytes


def stage(folder: Path, table: pa.Table, notes: Any) -> Path:
    """Keep `table`, and JSON `notes` on it. The checksum in the name exposes a torn write."""
    content = table_bytes(table.replace_schema_metadata({"notes": json.dumps(notes)}))
    path = folder / f"{os.urandom(8).hex()}-{zlib.crc32(content.data):08x}.arrows"
    with files.storage_errors("write to", folder):
        folder.mkdir(exist_ok=True)
        files.write_file(path, content, durable=False)
    return path


def is_staged(path: Path) -> bool:
    return re.fullmatch(r"[0-9a-f]{16}-[0-9a-f]{8}\.arrows", path.name) is not None


def read_staged(path: Path) -> pa.Table:
    return _read(path).replace_schema_metadata()


def staged_notes(folder: Path) -> Iterator[tuple[Path, Any]]:
    """The whole files that an earlier run left, with their notes."""
    for path in folder.glob("*.arrows"):
        try:
            yield path, json.loads(_read(path).schema.metadata[b"notes"])
        except DamagedIndexError:
            files.remove(path)


def _read(path: Path) -> pa.Table:
    with files.storage_errors("read", path):
        content = files.read_file(path)
    if not path.stem.endswith(f"-{zlib.crc32(content):08x}"):
        raise DamagedIndexError(f"{path} is damaged: its checksum has changed")
    return table_from_bytes(content)
