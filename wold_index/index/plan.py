"""Decide what an `add` must do: name each source, and tell the new and changed from the rest."""

# A Path for each of a million files would take most of the time.
# ruff: noqa: PTH100, PTH111, PTH112, PTH118, PTH119, PTH120

import os
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import islice
from os.path import abspath, basename, dirname, expanduser, isdir, join, split
from pathlib import Path
from typing import Any

import numpy as np

from wold_index.errors import InvalidInputError
from wold_index.images.files import is_image_file
from wold_index.index.folders import Folders, file_of, holds, path_inside, stamp_of
from wold_index.index.inputs import Input, bytes_held, checked_ids, is_path
from wold_index.index.snapshot import Snapshot
from wold_index.index.walking import name_of, walk


class Plan:
    """
    names: every image offered, in order.
    ignored: the files that are not images.
    paths: the path of each source that is a file.
    unchanged: the files that the index already holds as they are.
    """

    def __init__(self, snapshot: Snapshot, ids: Any) -> None:
        self._snapshot = snapshot
        self._ids = None if ids is None else checked_ids(ids, distinct=True)
        self.folders, self.next_id = Folders(snapshot), snapshot.manifest.next_id
        self.names: list[str] = []
        self.paths: dict[str, str] = {}
        self.unchanged: list[str] = []
        self.ignored: list[str] = []
        self.failed: dict[str, str] = {}
        self._given_folders: set[Path] = set()

    def inputs(self, images: list[Any]) -> list[Input]:
        """Those of `images` that must be described."""
        real, above, home = cache(os.path.realpath), cache(self.folders.above), cache(self._home)
        located = {image: _located(image, real) for image in images if is_path(image)}
        files = {path for path in located.values() if not isdir(path)}
        loose = set(filter(is_image_file, files))
        parent = _common_parent(loose)
        found: list[Input] = []
        for image in images:
            if not is_path(image):
                found.append(Input("", image))
            elif (path := located[image]) in loose:
                # A file is named from the first folder given above it, or else from `parent`.
                directory, name = split(path)
                given = [f for f in above(directory) if self.folders.entries[f[0]]["given"]]
                number, inside = min(given) if given else home(directory, parent)
                found.append(Input("", path, number, inside + name))
            elif path in files:
                self.ignored.append(name_of(Path(path).name))
            else:
                found += self._files_in(os.path.realpath(path))
        if self._ids is None:
            self._keep_known_names([each for each in found if each.file is not None])
        return self._not_held(self._named(found))

    def stream(self, images: Iterator[Any]) -> Iterator[Input]:
        """The same for an iterator, which is drawn from only as fast as it is described."""
        while chunk := _next_few(images):
            if any(map(is_path, chunk)):  # a file's name depends on the others'
                chunk += images
            yield from self.inputs(chunk)
        self.check_count()

    def check_count(self) -> None:
        if self._ids is not None and len(self._ids) != len(self.names):
            raise InvalidInputError(f"there are {len(self._ids)} ids for {len(self.names)} images")

    def vanished(self) -> list[str]:
        """The sources under the folders given whose files are gone."""
        if not self._given_folders:
            raise InvalidInputError("prune needs a folder: it drops what has vanished from one")
        gone: dict[str, None] = {}
        for segment in self._snapshot.segments:
            live = segment.live
            runs = segment.view.sources
            if live is not None:
                runs = runs.filter(np.logical_or.reduceat(live, segment.view.run_starts[:-1]))
            for source in (
                source for batch in runs.to_batches(4096) for source in batch.to_pylist()
            ):
                if source.get("$folder") is not None and source["$source"] not in self.paths:
                    paths = [p for p in self.folders.paths(source) if self._is_under_given(p)]
                    if paths and all(map(_is_gone, paths)):
                        gone[source["$source"]] = None
        return list(gone)

    def _is_under_given(self, path: str) -> bool:
        return not self._given_folders.isdisjoint(Path(path).parents)

    def _home(self, directory: str, parent: str) -> tuple[int, str]:
        """The number of `parent`, which was not given itself, and `directory` inside it."""
        return self.folders.register(parent, given=False), path_inside(directory, parent)

    def _files_in(self, folder: str) -> list[Input]:
        number = self.folders.register(folder, given=True)
        self._given_folders.add(Path(folder))
        found = []
        for inside, names in walk(folder, str(self._snapshot.folder.path), self.failed):
            directory = join(Path(folder, inside), "")
            for name in names:
                if is_image_file(path := directory + name):
                    found.append(Input("", path, number, inside + name))
                else:
                    self.ignored.append(name_of(inside + name))
        if not found:
            raise InvalidInputError(f"there are no images in {folder}")
        return found

    def _keep_known_names(self, files: list[Input]) -> None:
        """A file that was indexed through a folder above or below keeps its name."""
        above = cache(self.folders.above)
        aliases = [
            (each, number, inside + basename(each.image))
            for each in files
            for number, inside in above(dirname(each.image))
            if number != each.folder
        ]
        known = self._stored({name_of(file) for _, _, file in aliases})
        for each, number, file in aliases:
            source = known.get(name_of(file))
            if source and source.get("$folder") == number and file_of(source) == file:
                each.folder, each.file = number, file

    def _named(self, found: list[Input]) -> list[Input]:
        if self._ids is not None:
            ids = self._ids[len(self.names) : len(self.names) + len(found)]
            for each, id_ in zip(found, ids, strict=False):
                each.name = id_
            self.names += [each.name for each in found]
            self.paths |= {each.name: each.image for each in found if each.file is not None}
            if len(ids) < len(found):
                self.check_count()
            return found
        named = []
        for each in found:
            if each.file is not None:
                each.name = name_of(each.file)
                if self.paths.get(each.name) == each.image:
                    continue
                if self.paths.setdefault(each.name, each.image) != each.image:
                    raise _clash(each.name, self.paths[each.name], each.image)
            named.append(each)
        arrays = [each for each in named if each.file is None]
        for each, name in zip(arrays, self.fresh_ids(len(arrays)), strict=True):
            each.name = name
        self.names += [each.name for each in named]
        return named

    def fresh_ids(self, count: int) -> list[str]:
        """The next numbers that name nothing yet."""
        fresh: list[str] = []
        while len(fresh) < count:
            names = list(map(str, range(self.next_id, self.next_id + count - len(fresh))))
            self.next_id += len(names)
            used = set(self._snapshot.find_sources(names)[1].tolist())
            fresh += [n for i, n in enumerate(names) if i not in used and n not in self.paths]
        return fresh

    def _not_held(self, inputs: list[Input]) -> list[Input]:
        known = self._stored(each.name for each in inputs if each.file is not None)
        for each in inputs:
            if each.file is not None:
                try:
                    each.stamp = stamp_of(each.image)
                except OSError as error:
                    self.failed[each.name] = f"cannot open {each.image}: {error.strerror}"
        inputs = [each for each in inputs if each.name not in self.failed]
        filed = [(e, known[e.name]) for e in inputs if known.get(e.name, {}).get("$stamp")]
        same = {each.name for each, source in filed if holds(each.image, source, each.stamp)}
        for each, source in filed:
            if each.name in same and source["$folder"] != each.folder:
                self._follow_move(each, source)
        held = set()
        for each, source in filed:
            old = self.folders.paths(source)
            if each.name in same and (each.image in old or any(holds(p, source) for p in old)):
                held.add(each.name)
                self.unchanged.append(each.name)
            elif each.name not in same and each.image not in old and self._ids is None:
                raise _clash(each.name, old[-1], each.image)
        return [each for each in inputs if each.name not in held]

    def _follow_move(self, each: Input, source: dict[str, Any]) -> None:
        """The same content under the same name, and its folder gone: that folder has moved."""
        number = source["$folder"]
        gone = not any(Path(place).is_dir() for place in self.folders.places(number))
        if gone and file_of(source) == each.file and each.folder is not None:
            self.folders.move(number, self.folders.entries[each.folder]["absolute"])

    def _stored(self, names: Iterable[str]) -> dict[str, dict[str, Any]]:
        """The source columns of those names that the index holds."""
        rows, positions = self._snapshot.find_sources(list(names))
        firsts = rows[np.unique(positions, return_index=True)[1]]
        return {
            source["$source"]: source
            for segment, _, local in self._snapshot.split(firsts)
            for source in segment.view.sources.take(segment.view.runs_of(local)).to_pylist()
        }


def _next_few(images: Iterator[Any]) -> list[Any]:
    """Small pictures are planned together, which is quicker. Large ones would fill the memory."""
    few, size = [], 0
    for image in islice(images, 16):
        few.append(image)
        if (size := size + bytes_held(image)) >= 1 << 22:
            break
    return few


def _located(image: Any, real: Callable[[str], str]) -> str:
    """An absolute path, in which a link to a file keeps its own name."""
    path = abspath(expanduser(os.fsdecode(image)))
    if not os.fspath(image) or not os.path.lexists(path):
        raise InvalidInputError(f"there is no file or folder at {os.fspath(image)!r}")
    directory, name = split(path)
    return join(real(directory), name)


def _common_parent(files: set[str]) -> str:
    try:
        return os.path.commonpath(set(map(dirname, files))) if files else ""
    except ValueError as error:
        raise InvalidInputError("these files lie on several drives: add one at a time") from error


def _is_gone(path: str) -> bool:
    try:
        Path(path).lstat()
    except OSError as error:  # a file that may not be looked at is still there
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


def _clash(name: str, first: str, second: str) -> InvalidInputError:
    return InvalidInputError(
        f"the name {name!r} would stand for both {first} and {second}: give the folder above "
        "both, so that their names differ, or name the files with ids, or delete the first"
    )
