"""Keep what is written for the user off the files that it was made from."""

import os
from collections.abc import Iterable
from pathlib import Path

from wold_index.errors import InvalidInputError
from wold_index.index.folders import source_in_file
from wold_index.index.inputs import is_path
from wold_index.index.snapshot import Snapshot


def check_output(
    path: str | os.PathLike[str], snapshot: Snapshot | None, inputs: Iterable[Path] = ()
) -> None:
    """Refuse to write inside an index, over one of its pictures, or over one of `inputs`."""
    if not is_path(path) or "\0" in str(path):
        raise InvalidInputError(f"the output must be the path of a file, not {path!r:.60}")
    target, what = Path(path), None
    if snapshot is not None and target.resolve().is_relative_to(snapshot.folder.path):
        raise InvalidInputError(f"write {path} to a place outside the index's own folder")
    if target.exists():
        if any(each.exists() and target.samefile(each) for each in inputs):
            what = "an input"
        elif snapshot is not None and source_in_file(snapshot, target):
            what = "a picture of this index"
    if what is not None:
        raise InvalidInputError(f"{path} is {what}: write to another file")
