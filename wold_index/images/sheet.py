"""A contact sheet: small pictures in a grid, each over two lines of text."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from PIL import Image, ImageDraw, ImageFont, ImageOps

SIDE = 160
_GAP, _CAPTION, _COLUMNS = 12, 38, 6
_PAPER, _INK, _FAINT, _BLANK, _ACCENT = "#ffffff", "#1d232b", "#66707c", "#eceff2", "#d9480f"


class Cell(NamedTuple):
    """`image` is None where the pixels could not be found."""

    image: Image.Image | None
    title: str
    note: str
    framed: bool = False


def contact_sheet(cells: Sequence[Cell]) -> Image.Image:
    columns = max(1, min(_COLUMNS, len(cells)))
    rows = max(1, -(-len(cells) // columns))
    across, down = SIDE + _GAP, SIDE + _CAPTION + _GAP
    sheet = Image.new("RGB", (columns * across + _GAP, rows * down + _GAP // 2), _PAPER)
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(13)
    for number, cell in enumerate(cells):
        row, column = divmod(number, columns)
        x, y = _GAP + column * across, _GAP + row * down
        draw.rectangle((x, y, x + SIDE - 1, y + SIDE - 1), _BLANK)
        if cell.image is None:
            draw.text((x + SIDE / 2, y + SIDE / 2), "no picture", _FAINT, font, "mm")
        else:
            fitted = ImageOps.contain(cell.image, (SIDE, SIDE), Image.Resampling.LANCZOS)
            sheet.paste(fitted, (x + (SIDE - fitted.width) // 2, y + (SIDE - fitted.height) // 2))
        if cell.framed:
            draw.rectangle((x - 4, y - 4, x + SIDE + 3, y + SIDE + 3), outline=_ACCENT, width=3)
        draw.text(
            (x, y + SIDE + 6), _tail(cell.title, font), _ACCENT if cell.framed else _INK, font
        )
        draw.text((x, y + SIDE + 22), _tail(cell.note, font), _FAINT, font)
    return sheet


def _tail(text: str, font: Any) -> str:
    """As much of the end of one line as fits, since ids differ most at their ends."""
    whole = text = " ".join(text.split())
    text = text[-60:]
    while font.getlength(text if text == whole else "..." + text) > SIDE:
        text = text[1:]
    return text if text == whole else "..." + text
