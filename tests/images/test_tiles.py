import numpy as np
import pytest

from wold_index.errors import ImageError, InvalidInputError
from wold_index.images import tiles
from wold_index.images.options import ReadOptions
from wold_index.images.reading import open_image
from wold_index.images.tiles import cut, tile_grid

RGBA = np.random.default_rng(3).integers(1, 256, (200, 333, 4), np.uint8)
RGBA[:90, :100, 3] = 0


def boxes_of(batches):
    return [tuple(box) for batch in batches for box in batch.boxes.tolist()]


@pytest.mark.parametrize("tight", [False, True])
@pytest.mark.parametrize("max_side", [None, 250])
@pytest.mark.parametrize(("tile", "stride"), [(64, None), (48, 21), (32, 70)])
def test_each_tile_is_its_box_and_the_mostly_invalid_are_counted(
    monkeypatch, tile, stride, max_side, tight
):
    if tight:  # many windows and batches, as for a very wide raster
        monkeypatch.setattr(tiles, "BATCH_PIXELS", 2 * tile**2)
        monkeypatch.setattr(tiles, "_WINDOW_PIXELS", 150 * tile)
    with open_image(RGBA, ReadOptions(max_side=max_side)) as raster:
        batches, valid, step = list(cut(raster, tile, stride)), raster.read().valid, stride or tile
        grid = [
            (x, y, tile, tile)
            for y in range(0, raster.height - tile + 1, step)
            for x in range(0, raster.width - tile + 1, step)
        ]
        kept = [box for box in grid if valid[box[1] :, box[0] :][:tile, :tile].mean() >= 0.5]
        assert boxes_of(batches) == kept
        assert sum(batch.skipped for batch in batches) == len(grid) - len(kept) > 0
        for batch in batches:
            assert batch.grey.flags.c_contiguous and batch.grey.size <= tiles.BATCH_PIXELS
            for box, grey, rgb in zip(batch.boxes, batch.grey, batch.rgb, strict=True):
                picture = raster.read(box)
                np.testing.assert_array_equal(grey, picture.grey)
                np.testing.assert_array_equal(rgb, picture.rgb)


def test_ranges_of_rows_share_out_the_tiles():
    with open_image(RGBA) as raster:
        assert tile_grid(raster, 32, 20) == (9, 16)
        parts = [boxes_of(cut(raster, 32, 20, range(row, row + 4))) for row in (0, 4, 8)]
        assert [box for part in parts for box in part] == boxes_of(cut(raster, 32, 20))


def test_without_a_tile_the_image_is_one_region():
    with open_image(RGBA) as raster:
        (whole,) = cut(raster, None)
        assert whole.boxes.tolist() == [[0, 0, 333, 200]]
        np.testing.assert_array_equal(whole.grey[0], raster.read().grey)
    with open_image(RGBA[:100, :120]) as raster:
        (whole,) = cut(raster, None)
        assert (len(whole.boxes), whole.skipped) == (0, 1)


def test_what_is_too_small_says_so():
    with open_image(RGBA[:31]) as raster:
        with pytest.raises(ImageError, match="smaller than one 64×64 tile"):
            next(cut(raster, 64))
        with pytest.raises(ImageError, match="the least is 32×32"):
            next(cut(raster, None))
        with pytest.raises(InvalidInputError, match="tile must be"):
            next(cut(raster, 16))
