"""The commands that look into one picture."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from wold_index.cli import options as shared
from wold_index.cli.common import announce, given, print_json, print_table, save_picture

if TYPE_CHECKING:
    from wold_index.images.picture import Picture

Out = Annotated[
    Path | None, Option("--out", "-o", help="The picture to write. [default: named after IMAGE]")
]


def explain(
    image: shared.ImagePath,
    out: Out = None,
    box: shared.Box = None,
    band: shared.Band = None,
    max_side: shared.MaxSide = None,
    max_pixels: shared.MaxPixels = None,
    value_range: shared.ValueRange = None,
    as_json: shared.AsJson = False,
) -> None:
    """Draw a texture's harmonic, evanescent and random parts, its spectrum and its scores."""
    picture = _read(image, box, locals(), [out])
    from wold_index.features import harmonics
    from wold_index.pictures.explain import explain_picture

    save_picture(explain_picture(picture), out or Path(f"{image.stem}-explained.png"))
    fields = {name: rows[0] for name, rows in harmonics.measure(picture.grey[None]).items()}
    peaks = fields.pop("peaks")
    scores = {name: float(value) for name, value in fields.items()}
    if as_json:
        found = [dict(zip(peaks.dtype.names, p, strict=True)) for p in peaks.tolist() if p[2]]
        print_json(scores | {"peaks": found})
    else:
        print_table(list(scores), [list(scores.values())])


def segment(
    image: shared.ImagePath,
    out: Out = None,
    labels: Annotated[Path | None, Option(help="Also write the labels, as a 16-bit PNG.")] = None,
    band: shared.Band = None,
    max_side: shared.MaxSide = None,
    max_pixels: shared.MaxPixels = None,
    value_range: shared.ValueRange = None,
    as_json: shared.AsJson = False,
) -> None:
    """Split a scene into textured regions, and draw them over it."""
    picture = _read(image, None, locals(), [out, labels])
    from PIL import Image

    from wold_index.pictures.overlay import overlay_picture
    from wold_index.regions.segmentation import segment_grey

    found = segment_grey(picture.grey, picture.valid)
    save_picture(overlay_picture(picture, found), out or Path(f"{image.stem}-regions.png"))
    if labels is not None:
        save_picture(Image.fromarray(found.labels), labels)
    if as_json:
        for region in found.regions:
            print_json(asdict(region))
    else:
        print_table(
            ["region", "x", "y", "width", "height", "area", "smoothness"],
            [[each.label, *each.box, each.area, each.smoothness] for each in found.regions],
        )


def _read(
    image: Path, box: Any, arguments: dict[str, Any], outputs: list[Path | None]
) -> "Picture":
    announce()
    from wold_index.images.options import ReadOptions
    from wold_index.index.outputs import check_output
    from wold_index.index.pixels import read_box

    for target in filter(None, outputs):
        check_output(target, None, [image])
    return read_box(image, ReadOptions(**given(arguments, shared.READING)), box)
