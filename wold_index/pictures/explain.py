"""Pictures of what the Wold model sees in a texture."""

import math

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from wold_index.checks import whole_number
from wold_index.features import harmonics
from wold_index.features.decomposition import decompose
from wold_index.features.evanescent import SLOPES, detect_evanescent, hough_lines
from wold_index.features.spectra import FLAT, autocovariances, tapered_spectra
from wold_index.features.windows import WINDOW
from wold_index.images.picture import Picture, check_describable

_PANEL, _GAP, _CAPTION = 320, 16, 46
# The parts are shown for at most this much of the centre: shrinking more would hide the texture.
_MOST_SHOWN = 640
_PAPER, _INK, _FAINT, _TRACK = "#ffffff", "#1c2330", "#667085", "#e4e7ec"
_PEAK, _OTHER_PEAK, _STREAK, _RANDOM = "#ff9f1c", "#ff5fc8", "#2ec4b6", "#7c8db5"
_SPECTRUM_COLOURS = ((8, 12, 28), (30, 50, 105), (110, 150, 205), (255, 255, 255))
_CORRELATION_COLOURS = ((33, 90, 165), (247, 247, 247), (185, 35, 45))
_SPECTRUM_DECADES = 4.5  # of power, from white to black
_SMOOTH = 3  # marks are drawn this many times too large, then shrunk
# The streaks' line is drawn from this directionality up; below it, the direction means little.
_STREAKED = 0.4


def explain_picture(picture: Picture) -> Image.Image:
    """A sheet of the picture, its three Wold parts, its spectrum and peaks, and its scores."""
    grey = _grey(picture)
    fields = {name: rows[0] for name, rows in harmonics.measure(grey[None]).items()}
    spectrum = tapered_spectra(grey[None])
    streaked = fields["directionality"] >= _STREAKED
    marks = _marks(_PANEL, fields["peaks"], direction=fields["direction"] if streaked else None)
    peaks = np.count_nonzero(fields["peaks"]["magnitude"])
    panels = [
        *_part_panels(grey),
        (
            _overlaid(_spectrum(spectrum[0], _PANEL), marks),
            "Spectrum",
            f"log power; {peaks} {'peak' if peaks == 1 else 'peaks'} kept for matching",
        ),
        (_autocovariance(spectrum), "Autocovariance", f"energy ratio {fields['energy_ratio']:.2f}"),
        (
            _rose(detect_evanescent(np.sqrt(spectrum[0]), hough_lines())[2]),
            "Directions",
            f"streaks run at {round(fields['direction']) % 180}°"
            if streaked
            else "none stands out",
        ),
        (_scores(fields), "Scores", "each from 0 to 1"),
    ]

    across, down = _PANEL + _GAP, panels[0][0].height + _CAPTION + _GAP
    sheet = Image.new("RGB", (_GAP + 4 * across, _GAP + down + _CAPTION + across), _PAPER)
    draw = ImageDraw.Draw(sheet)
    for number, (panel, title, note) in enumerate(panels):
        left, top = _GAP + number % 4 * across, _GAP + number // 4 * down
        draw.text((left, top), title, _INK, ImageFont.load_default(18))
        draw.text((left, top + 23), note, _FAINT, ImageFont.load_default(14))
        sheet.paste(panel, (left, top + _CAPTION))
    return sheet


def spectrum_picture(
    picture: Picture | None,
    *,
    peaks: np.ndarray | None = None,
    other_peaks: np.ndarray | None = None,
    size: int = 256,
) -> Image.Image:
    """The picture's spectrum, with its harmonic peaks as orange rings.

    `peaks` replaces the measured ones, and is all that is drawn when there is no picture.
    `other_peaks`, such as a query's, are pink crosses: a cross in a ring is a peak that matches.
    """
    size = whole_number("size", size, 32, 2048)
    if picture is None:
        power = np.zeros((WINDOW, WINDOW // 2 + 1))
    else:
        regions = _grey(picture)[None]
        power = tapered_spectra(regions)[0]
        peaks = harmonics.measure(regions)["peaks"][0] if peaks is None else peaks
    return _overlaid(_spectrum(power, size), _marks(size, peaks, other_peaks))


def _grey(picture: Picture) -> np.ndarray:
    check_describable("the picture", *picture.grey.shape[::-1])
    return picture.grey


def _part_panels(grey: np.ndarray) -> list[tuple[Image.Image, str, str]]:
    """The picture's centre and its three parts, all at one contrast."""
    height, width = grey.shape
    top, left = (max(side - _MOST_SHOWN, 0) // 2 for side in grey.shape)
    shown = grey[top : top + _MOST_SHOWN, left : left + _MOST_SHOWN].astype(np.float64)
    gain = 48 / max(shown.std(), math.sqrt(FLAT))

    def panel(values: np.ndarray) -> Image.Image:
        levels = (128 + gain * (values - values.mean())).clip(0, 255).round().astype(np.uint8)
        return ImageOps.contain(Image.fromarray(levels), (_PANEL, _PANEL), Image.Resampling.LANCZOS)

    note = f"{width} x {height} pixels"
    if shown.shape != grey.shape:
        note = f"the central {shown.shape[1]} x {shown.shape[0]} of {note}"
    parts = {name: part.astype(np.float64) for name, part in decompose(shown)._asdict().items()}
    variance = sum(part.var() for part in parts.values()) or 1.0
    return [(panel(shown), "Picture", note)] + [
        (panel(part), name.capitalize(), f"{part.var() / variance:.0%} of the variance")
        for name, part in parts.items()
    ]


def _whole_plane(half: np.ndarray) -> np.ndarray:
    """An even function from −64 to 64 along both axes, from its 128×65 half."""
    right = half[np.arange(-WINDOW // 2, WINDOW // 2 + 1)]
    return np.hstack([right[::-1, :0:-1], right])


def _coloured(values: np.ndarray, colours: tuple[tuple[int, ...], ...], size: int) -> Image.Image:
    """Values from 0 to 1, along a ramp of colours."""
    stops = np.linspace(0, 1, len(colours))
    rgb = np.stack([np.interp(values, stops, channel) for channel in np.transpose(colours)], -1)
    return Image.fromarray(rgb.astype(np.uint8)).resize((size, size), Image.Resampling.BICUBIC)


def _spectrum(power: np.ndarray, size: int) -> Image.Image:
    relative = _whole_plane(power) / max(power.max(), FLAT)
    decades = np.log10(np.maximum(relative, 10**-_SPECTRUM_DECADES))
    return _coloured(1 + decades / _SPECTRUM_DECADES, _SPECTRUM_COLOURS, size)


def _autocovariance(spectrum: np.ndarray) -> Image.Image:
    lags = autocovariances(spectrum)[0]
    correlation = _whole_plane(lags) / max(lags[0, 0], FLAT)
    stretched = np.sign(correlation) * np.abs(correlation) ** 0.7  # so that far echoes show
    return _coloured((1 + stretched) / 2, _CORRELATION_COLOURS, _PANEL)


def _rose(hough: np.ndarray) -> Image.Image:
    """The Hough transform, drawn along the streaks that each of its lines stands for."""
    middle = _PANEL * _SMOOTH // 2
    panel = Image.new("RGB", (2 * middle, 2 * middle), _PAPER)
    draw = ImageDraw.Draw(panel)
    for ring in (1, 2, 3):
        draw.circle((middle, middle), 0.33 * ring * middle, outline=_TRACK, width=_SMOOTH)
    reach = 0.99 * middle * np.tile(hough, 2) / max(hough.max(), math.sqrt(FLAT))
    outline = reach * np.exp(1j * np.pi * np.arange(2 * SLOPES) / SLOPES) + middle * (1 + 1j)
    draw.polygon([(point.real, point.imag) for point in outline], _STREAK)
    return panel.reduce(_SMOOTH)


def _marks(
    size: int,
    rings: np.ndarray | None,
    crosses: np.ndarray | None = None,
    direction: float | None = None,
) -> Image.Image:
    """A clear layer for a spectrum: two sets of peaks, and the line of streaks in `direction`."""
    side = size * _SMOOTH
    layer = Image.new("RGBA", (side, side))
    draw, middle, pen = ImageDraw.Draw(layer), side / 2, max(side // 200, _SMOOTH)
    if direction is not None:
        dx, dy = math.sin(math.radians(direction)), math.cos(math.radians(direction))
        for step in range(-side, side, 10 * pen):
            dash = [(middle + at * dx, middle + at * dy) for at in (step, step + 5 * pen)]
            draw.line(dash, _STREAK, pen)
    for x, y in _places(rings, side):
        draw.circle((x, y), side / 48, outline=_PEAK, width=pen)
    for x, y in _places(crosses, side):
        for arm in (side / 90, -side / 90):
            draw.line([(x - arm, y - abs(arm)), (x + arm, y + abs(arm))], _OTHER_PEAK, pen)
    return layer.reduce(_SMOOTH)


def _places(peaks: np.ndarray | None, side: int) -> list[tuple[float, float]]:
    """Where the peaks and their mirror images fall in a picture of the whole plane."""
    reach = side * WINDOW / (WINDOW + 1)
    return [
        (side / 2 + sign * reach * fx, side / 2 + sign * reach * fy)
        for fx, fy, magnitude in ([] if peaks is None else peaks.tolist())
        for sign in (1, -1)
        if magnitude > 0
    ]


def _overlaid(image: Image.Image, layer: Image.Image) -> Image.Image:
    image.paste(layer, mask=layer)
    return image


def _scores(fields: dict[str, np.ndarray]) -> Image.Image:
    panel = Image.new("RGB", (_PANEL, _PANEL), _PAPER)
    draw, font = ImageDraw.Draw(panel), ImageFont.load_default(17)
    colours = {"periodicity": _PEAK, "directionality": _STREAK, "randomness": _RANDOM}
    for row, (name, colour) in enumerate(colours.items()):
        top, score = 24 + 96 * row, float(fields[name])
        draw.text((0, top), name.capitalize(), _INK, font)
        draw.text((_PANEL - 1, top), f"{score:.2f}", _INK, font, anchor="ra")
        draw.rectangle((0, top + 28, _PANEL, top + 52), _TRACK)
        panel.paste(colour, (0, top + 28, round(score * _PANEL), top + 53))
    return panel
