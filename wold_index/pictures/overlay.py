"""A segmentation drawn over its picture."""

import colorsys

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from wold_index.images.picture import Picture
from wold_index.regions.segmentation import Segmentation

_TINT = 0.35
_SMOOTH_TINT = 0.6  # towards black
_GOLDEN = 0.618034  # of a turn between hues, so that any number of them stay apart


def overlay_picture(picture: Picture, segmentation: Segmentation) -> Image.Image:
    """Each region tinted, outlined and numbered over the grey picture; smooth areas darkened."""
    labels, regions = segmentation.labels, segmentation.regions
    hues = [colorsys.hsv_to_rgb(region.label * _GOLDEN % 1, 0.85, 255) for region in regions]
    colours = np.array([(0, 0, 0), *hues], np.uint8)
    opacity = np.array([255 * _SMOOTH_TINT] + [255 * _TINT] * len(regions), np.uint8)[labels]
    line = max(1, min(labels.shape) // 400)
    for lines, shown in ((labels, opacity), (labels.T, opacity.T)):
        border = lines[line:] != lines[:-line]
        shown[line:][border] = shown[:-line][border] = 255

    # Stretched to its own white, or dim 16-bit data would be drawn black.
    grey = picture.grey * np.float32(255 / (picture.grey.max() or 1))
    image = Image.fromarray(grey.astype(np.uint8)).convert("RGB")
    image.paste(Image.fromarray(colours[labels]), mask=Image.fromarray(opacity))
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(14 * line)
    step = 4 * line
    for region in regions:
        # A ring's centroid lies outside it: write on the nearest pixel of its own.
        places = np.argwhere(labels[::step, ::step] == region.label)[:, ::-1] * step
        places = places if len(places) else np.array([region.centre])
        x, y = places[((places - region.centre) ** 2).sum(axis=1).argmin()].tolist()
        draw.text((x, y), str(region.label), "white", font, "mm", stroke_width=line, stroke_fill=0)
    return image
