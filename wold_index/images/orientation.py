"""EXIF orientation: from a window of the upright picture to the stored pixels, and back."""

from typing import Any, NamedTuple

import numpy as np

from wold_index.images.picture import Box

ORIENTATION_TAG = 274


class Orientation(NamedTuple):
    """What makes stored pixels upright: mirror their columns, their rows, then swap the axes."""

    mirror_x: bool = False
    mirror_y: bool = False
    swap: bool = False

    def size(self, width: int, height: int) -> tuple[int, int]:
        """The upright size of a stored one, or the reverse."""
        return (height, width) if self.swap else (width, height)

    def stored_box(self, box: Box, stored_width: int, stored_height: int) -> Box:
        x, y = self.size(*box[:2])
        width, height = self.size(*box[2:])
        x = stored_width - x - width if self.mirror_x else x
        y = stored_height - y - height if self.mirror_y else y
        return x, y, width, height

    def upright(self, stored: np.ndarray) -> np.ndarray:
        view = stored[:: -1 if self.mirror_y else 1, :: -1 if self.mirror_x else 1]
        return view.swapaxes(0, 1) if self.swap else view


UPRIGHT = Orientation()
_BY_TAG = {
    2: Orientation(mirror_x=True),
    3: Orientation(mirror_x=True, mirror_y=True),
    4: Orientation(mirror_y=True),
    5: Orientation(swap=True),
    6: Orientation(mirror_y=True, swap=True),
    7: Orientation(mirror_x=True, mirror_y=True, swap=True),
    8: Orientation(mirror_x=True, swap=True),
}


def orientation_of(tag_value: Any) -> Orientation:
    """A missing or meaningless tag leaves the picture as it is stored."""
    return _BY_TAG.get(tag_value, UPRIGHT)
