"""Pictures for people to look at."""

import io

import numpy as np
from PIL import Image

from wold_index.images.picture import Picture

# Pictures whose levels span less than this would look blank, as dim 16-bit data does.
_LEAST_SPAN = 24


def to_pil(picture: Picture, max_side: int | None = None) -> Image.Image:
    """An 8-bit image, stretched if it is too dim to see, and shrunk to `max_side`."""
    low, high = float(picture.grey.min()), float(picture.grey.max())
    if low < high < _LEAST_SPAN:
        pixels = np.rint((picture.grey - low) * (255 / (high - low))).astype(np.uint8)
    else:
        pixels = np.rint(picture.grey).astype(np.uint8) if picture.rgb is None else picture.rgb
    if picture.valid is not None:
        pixels = pixels * picture.valid.reshape(picture.valid.shape + (1,) * (pixels.ndim - 2))
    image = Image.fromarray(pixels)
    if max_side is not None:
        image.thumbnail((max_side, max_side), Image.Resampling.LANCZOS)
    return image


def png_bytes(image: Image.Image) -> bytes:
    content = io.BytesIO()
    image.save(content, "PNG", compress_level=1)
    return content.getvalue()
