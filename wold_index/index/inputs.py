"""What users pass as images, ids and options, checked and in one form."""

import io
import os
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from wold_index.errors import InvalidInputError, LimitError
from wold_index.images.picture import MIN_SIDE
from wold_index.images.reading import detached
from wold_index.storage.kinds import plain_value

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


def bytes_held(image: Any) -> int:
    """About how much memory an image takes before it is read. A path takes none."""
    if isinstance(image, bytes | bytearray):
        return len(image)
    return getattr(image, "nbytes", 4 * getattr(image, "width", 0) * getattr(image, "height", 0))


def is_many(values: Any) -> bool:
    """Whether this is a collection of values, and not one value that happens to be iterable."""
    iterable = isinstance(values, Iterable) and getattr(values, "ndim", None) != 0
    return iterable and not isinstance(values, str | bytes | Mapping)


def check_option_names(what: str, given: Collection[str], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            raise InvalidInputError(f"{what} has no option {name}: it takes {', '.join(known)}")


def each_image(images: Any) -> Iterable[Any]:
    """`images` as a collection, even if it is one path, file's content, PIL image or array."""
    if isinstance(images, Mapping):
        raise InvalidInputError("images cannot be a dict: pass its values, and its keys as ids=")
    if hasattr(images, "columns"):
        raise InvalidInputError("images cannot be a table: pass its column of paths")
    if hasattr(images, "to_pylist"):
        return images.to_pylist()
    shape: tuple[int, ...] = getattr(images, "shape", ())
    if len(shape) > 1:
        bands_last = len(shape) == 3 and shape[1] != shape[2] < MIN_SIDE
        return [images] if len(shape) == 2 or bands_last else images
    if not is_many(images) or isinstance(images, bytearray | memoryview | io.IOBase):
        return [images]
    return images if hasattr(images, "__len__") else map(detached, images)


def checked_ids(ids: Any, *, distinct: bool = False) -> list[str]:
    """One id or many, as text. Whole numbers stand for their digits."""
    if isinstance(ids, Mapping) or hasattr(ids, "columns"):
        raise InvalidInputError(
            "ids cannot be a dict or a table: pass a column of ids, or a condition as where="
        )
    if hasattr(ids, "to_pylist"):
        ids = ids.to_pylist()
    names = [_checked_id(id_) for id_ in (ids if is_many(ids) else [ids])]
    if distinct and len(set(names)) < len(names):
        seen: set[str] = set()
        for name in names:
            if name in seen:
                raise InvalidInputError(f"the id {name!r} is given twice")
            seen.add(name)
    return names


def _checked_id(id_: Any) -> str:
    id_ = plain_value(id_)
    if isinstance(id_, int) and not isinstance(id_, bool):
        return str(id_)
    if not isinstance(id_, str) or not id_:
        raise InvalidInputError(f"an id must be text that is not empty, not {id_!r:.60}")
    if len(id_) > MAX_ID_LENGTH:
        raise LimitError(f"an id may have at most {MAX_ID_LENGTH} characters, not {len(id_)}")
    try:
        id_.encode()
    except UnicodeEncodeError:
        raise InvalidInputError(f"the id {id_!r:.60} is not valid Unicode") from None
    return str(id_)
