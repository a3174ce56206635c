"""Every error that wold_index raises on purpose."""

import importlib
from types import ModuleType


class WoldIndexError(Exception):
    """Base of every error raised on purpose."""


class InvalidInputError(WoldIndexError, ValueError):
    """An argument, option or table that cannot be used as given."""


class ImageError(InvalidInputError):
    """An image that cannot be read or described."""


class NotAnImageError(ImageError):
    """A file that is no image at all, as opposed to a damaged one."""


class LimitError(InvalidInputError):
    """Input past a stated limit."""


class MissingFeatureError(InvalidInputError):
    """The request needs a feature that this index does not hold."""


class UnknownIdError(WoldIndexError, KeyError):
    """No live item has this id."""

    def __str__(self) -> str:
        return str(self.args[0])  # KeyError would quote the message


class SourceNotFoundError(WoldIndexError):
    """An item's pixels are not where the index last saw them, or were never in a file."""


class IndexNotFoundError(WoldIndexError, FileNotFoundError):
    """There is no index at this path."""


class IndexExistsError(WoldIndexError, FileExistsError):
    """Something is already at the path of a new index."""


class DamagedIndexError(WoldIndexError):
    """A file of the index is missing, cut short or changed."""


class FormatVersionError(WoldIndexError):
    """The index was written by a newer release."""


class StorageError(WoldIndexError, OSError):
    """The file system refused a read or a write."""


class MissingExtraError(WoldIndexError, ImportError):
    """An optional dependency is not installed."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"this needs {module}, from the '{extra}' extra: "
            f'run pip install ".[{extra}]" in a clone of wold_index'
        ) from error
