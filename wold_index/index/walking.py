"""List the files under a folder, and name them."""

import os
from collections.abc import Iterator
from pathlib import Path


def name_of(file: str) -> str:
    """A file's path as an id. Bytes that are not UTF-8 are written as escapes."""
    return file if file.isascii() else os.fsencode(file).decode(errors="backslashreplace")


def walk(folder: str, index: str, unreadable: dict[str, str]) -> Iterator[tuple[str, list[str]]]:
    """Each directory's path inside `folder`, ending in /, and its files. Hidden ones are passed."""

    def note(error: OSError) -> None:
        unreadable[name_of(error.filename)] = f"cannot list this folder: {error.strerror}"

    seen = {index, folder}
    for directory, children, names in os.walk(folder, onerror=note, followlinks=True):
        visible = sorted(child for child in children if not child.startswith("."))
        children.clear()
        for child in visible:
            path = Path(directory, child)
            real = os.path.realpath(path)
            # A link into the folder leads to what is walked anyway, or round in a circle.
            inward = path.is_symlink() and (
                Path(real).is_relative_to(folder) or Path(folder).is_relative_to(real)
            )
            if real not in seen and not inward:
                seen.add(real)
                children.append(child)
        inside = "".join(f"{part}/" for part in Path(directory).relative_to(folder).parts)
        yield inside, sorted(name for name in names if not name.startswith("."))
