"""The commands that look into one picture."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from click import command, option

from wold_index.cli import options as shared
from wold_index.cli.common import announce, given, print_json, print_table, save_picture

if TYPE_CHECKING:
    from wold_index.images.picture import Picture

_out = option("-o", "--out", type=Path, help="The picture to write. [default: named after IMAGE]")


@command
@shared.image
@_out
@shared.box
@shared.reading
@shared.max_pixels
@shared.as_json
def explain(image: Path, out: Path | None, box: Any, as_json: bool, **reading: Any) -> None:
    """Draw a texture's harmonic, evanescent and random parts, its spectrum and its scores."""
    picture = _read(image, box, reading, [out])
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


@command
@shared.image
@_out
@option("--labels", type=Path, help="Also write the labels, as a 16-bit PNG.")
@shared.reading
@shared.max_pixels
@shared.as_json
def segment(
    image: Path, out: Path | None, labels: Path | None, as_json: bool, **reading: Any
) -> None:
    """Split a scene into textured regions, and draw them over it."""
    picture = _read(image, None, reading, [out, labels])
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


def _read(image: Path, box: Any, reading: dict[str, Any], outputs: list[Path | None]) -> "Picture":
    announce()
    from wold_index.images.options import ReadOptions
    from wold_index.index.outputs import check_output
    from wold_index.index.pixels import read_box

    for target in filter(None, outputs):
        check_output(target, None, [image])
    return read_box(image, ReadOptions(**given(reading)), box)
