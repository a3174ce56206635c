"""A first run that needs no pictures."""

import shlex
from pathlib import Path

from click import argument, command

from wold_index.cli.common import index_class, printable, progress_bar, save_picture, say
from wold_index.cli.searching import print_hits
from wold_index.errors import InvalidInputError

_TEXTURES, _SIDE, _TILE = 36, 384, 128
_MARK = "made-by-wold-index-demo"


@command
@argument(
    "folder", type=Path, default="wold-demo", help="Where to write everything. [default: wold-demo]"
)
def demo(folder: Path) -> None:
    """Synthesise textures, index them, search, and draw the hits."""
    if folder.exists() and any(folder.iterdir()) and not (folder / _MARK).exists():
        raise InvalidInputError(f"{folder} holds other files: name a new folder for the demo")
    index_type = index_class()
    from PIL import Image

    from wold_index.features.synthesis import sample_textures

    pictures, query, path = folder / "textures", folder / "query.png", folder / "demo.wold"
    pictures.mkdir(parents=True, exist_ok=True)
    (folder / _MARK).touch()
    say(f"Synthesising {_TEXTURES} textures in {pictures}")
    textures = sample_textures(_TEXTURES, _SIDE + _TILE)
    for name, grey in textures.items():
        Image.fromarray(grey[:_SIDE, :_SIDE]).save(pictures / f"{name}.png", compress_level=1)
    name, grey = next(iter(textures.items()))
    unseen = Image.fromarray(grey[_SIDE:, _SIDE:])
    unseen.save(query)
    with progress_bar() as progress:
        index = index_type.build(path, pictures, tile=_TILE, overwrite=True, progress=progress)
    say(f"Indexed {len(index)} tiles. Searching for a part of {name} that is in none of them:")
    hits = index.search(query, 11)
    print_hits(hits)
    save_picture(hits.sheet(unseen), folder / "sheet.png")
    again = shlex.join(["wold-index", "search", str(path), str(query)])
    print(f"\nTo search again: {printable(again)}")
