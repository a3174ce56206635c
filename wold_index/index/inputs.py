"""Turn what users pass as images and ids into named sources."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from wold_index.errors import InvalidInputError, LimitError
from wold_index.images.picture import MIN_SIDE

MAX_ID_LENGTH = 4096


@dataclass(slots=True)
class Input:
    """One source. For a file, `image` is its path, and `file` that path inside `folder`."""

    name: str
    image: Any
    folder: int | None = None
    file: str | None = None
    stamp: bytes | None = None


def is_path(image: Any) -> bool:
    return isinstance(image, str | os.PathLike)


def each_image(images: Any) -> Iterable[Any]:
    """`images` as a collection, even if it is one path, file's content, PIL image or array."""
    if isinstance(images, Mapping):
        raise InvalidInputError("images cannot be a dict: pass its values, and its keys as ids=")
    if isinstance(images, np.ndarray) and images.dtype.kind not in "OU":
        bands_last = images.ndim == 3 and images.shape[1] != images.shape[2] < MIN_SIDE
        return [images] if images.ndim < 3 or bands_last else images
    single = is_path(images) or isinstance(images, bytes | bytearray | memoryview)
    return images if isinstance(images, Iterable) and not single else [images]


def checked_ids(ids: Any, *, distinct: bool = False) -> list[str]:
    """One id or many, as text. Whole numbers stand for their digits."""
    if hasattr(ids, "to_pylist"):
        ids = ids.to_pylist()
    many = isinstance(ids, Iterable) and not isinstance(ids, str | bytes)
    names = [_checked_id(id_) for id_ in (ids if many else [ids])]
    if distinct and len(set(names)) < len(names):
        seen: set[str] = set()
        for name in names:
            if name in seen:
                raise InvalidInputError(f"the id {name!r} is given twice")
            seen.add(name)
    return names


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


def _checked_id(id_: Any) -> str:
    if isinstance(id_, Integral) and not isinstance(id_, bool):
        return str(id_)
    if isinstance(id_, os.PathLike):
        id_ = Path(id_).as_posix()
    if not isinstance(id_, str) or not id_:
        raise InvalidInputError(f"an id must be text that is not empty, not {id_!r:.60}")
    if len(id_) > MAX_ID_LENGTH:
        raise LimitError(f"an id may have at most {MAX_ID_LENGTH} characters, not {len(id_)}")
    try:
        id_.encode()
    except UnicodeEncodeError:
        raise InvalidInputError(f"the id {id_!r:.60} is not valid Unicode") from None
    return str(id_)
