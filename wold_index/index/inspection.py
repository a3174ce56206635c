"""What an index says about itself: a summary, and whether its files are whole."""

from dataclasses import asdict
from typing import Any

from wold_index.errors import DamagedIndexError
from wold_index.index.listing import builtin_columns
from wold_index.index.snapshot import Snapshot
from wold_index.storage import files
from wold_index.storage.folder import Folder
from wold_index.storage.manifest import FORMAT_VERSION, Manifest


def summary(snapshot: Snapshot) -> dict[str, Any]:
    manifest, settings = snapshot.manifest, snapshot.settings
    return {
        "path": str(snapshot.folder.path),
        "items": len(snapshot),
        "deleted": sum(entry.dead for entry in manifest.segments),
        "segments": len(manifest.segments),
        "bytes": len(snapshot.content) + sum(file.size for file in manifest.files()),
        "format_version": FORMAT_VERSION,
        "generation": manifest.generation,
        "preset": settings.recipe.preset,
        "features": list(settings.recipe.features),
        **{name: v for name, v in vars(settings).items() if name not in ("recipe", "reading")},
        **asdict(settings.reading),
        "ground_resolution": manifest.ground_resolution,
        "metadata": dict(manifest.columns),
        "built_in_columns": list(builtin_columns(snapshot)),
        "folders": list(dict.fromkeys(folder["absolute"] for folder in manifest.folders)),
    }


def verify(folder: Folder) -> None:
    """Read every file of the latest state from disk, and name all that are damaged."""
    content = folder.read_manifest()
    manifest = Manifest.from_bytes(content, folder.manifest)
    damage = {}
    for stored in manifest.files():
        with files.storage_errors("read", stored.name):
            try:
                stored.check(files.read_file(folder.path / stored.name))
            except FileNotFoundError:
                damage[stored] = f"{stored.name} is missing"
            except DamagedIndexError as error:
                damage[stored] = str(error)
    if damage and folder.read_manifest() != content:  # a writer was cleaning up
        verify(folder)
    elif damage:
        derived = {manifest.models, *(entry.search for entry in manifest.segments)}
        advice = "compact rebuilds it" if set(damage) <= derived else "restore it from a backup"
        raise DamagedIndexError(f"in {folder.path}: {'; '.join(damage.values())}; {advice}")
