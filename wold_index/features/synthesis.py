"""Textures made from the three Wold components: harmonic, evanescent and indeterministic.

Each field has zero mean and unit variance. Angles are in degrees, counter-clockwise on screen.
"""

from collections.abc import Callable, Iterable

import numpy as np

from wold_index.checks import whole_number

Shape = tuple[int, int]
Wave = tuple[float, float, float]


def harmonic_field(shape: Shape, waves: Iterable[Wave], rng: np.random.Generator) -> np.ndarray:
    """A sum of sinusoids in random phase, each given as (period in pixels, angle, amplitude)."""
    field = np.zeros(shape)
    for period, angle, amplitude in waves:
        field += amplitude * np.cos(2 * np.pi * (_along(shape, angle) / period + rng.random()))
    return _standardized(field)


def evanescent_field(
    shape: Shape, direction: float, rng: np.random.Generator, *, grain: float = 1.0
) -> np.ndarray:
    """Streaks, constant along `direction` and random across it, about `grain` pixels thin."""
    across = _along(shape, direction + 90)
    across -= across.min()
    steps = 8  # samples a pixel, so that interpolation adds no texture of its own
    length = steps * (int(across.max()) + 2)
    frequency = np.fft.rfftfreq(length, 1 / steps)
    gain = np.exp(-((np.pi * grain * frequency) ** 2)) * (frequency < 0.5)
    profile = np.fft.irfft(np.fft.rfft(rng.standard_normal(length)) * gain, length)
    return _standardized(np.interp(across * steps, np.arange(length), profile))


def indeterministic_field(
    shape: Shape, rng: np.random.Generator, *, grain: float = 1.0, roughness: float = 0.5
) -> np.ndarray:
    """A moving average of white noise, with blobs of about `grain` pixels.

    `roughness`, from 0 to 1, is how much finer detail they keep.
    """
    frequency = np.hypot(np.fft.fftfreq(shape[0])[:, None], np.fft.rfftfreq(shape[1]))
    gain = (1 + (np.pi * grain * frequency) ** 2) ** (1.5 * roughness - 2)
    return _standardized(np.fft.irfft2(np.fft.rfft2(rng.standard_normal(shape)) * gain, shape))


def sample_textures(count: int, size: int, seed: int = 0) -> dict[str, np.ndarray]:
    """`count` different uint8 textures of `size`×`size`, with names such as "weave-1"."""
    shape = (whole_number("size", size, 2),) * 2
    textures = {}
    for number in range(whole_number("count", count, 0)):
        variant, kind = divmod(number, len(_KINDS))
        rng = np.random.default_rng([whole_number("seed", seed, 0), number])
        # Golden-ratio steps keep the variants of one kind far apart in scale and in angle.
        zoom = 0.8 * 2 ** (1.2 * ((0.3 + 0.618 * variant) % 1)) * rng.uniform(0.95, 1.05)
        angle = 68.75 * variant + rng.uniform(-3, 3)
        field = _standardized(_KINDS[kind](shape, zoom, angle, rng))
        field += 0.12 * indeterministic_field(shape, rng, grain=0.7)
        grey = rng.uniform(105, 150) + 100 * np.tanh(field * rng.uniform(0.35, 0.55))
        textures[f"{_KINDS[kind].__name__[1:]}-{variant + 1}"] = grey.round().astype(np.uint8)
    return textures


def _along(shape: Shape, angle: float) -> np.ndarray:
    """Each pixel's coordinate along an axis at `angle`."""
    y, x = np.ogrid[: shape[0], : shape[1]]
    return x * np.cos(np.radians(angle)) - y * np.sin(np.radians(angle))


def _standardized(field: np.ndarray) -> np.ndarray:
    return (field - field.mean()) / (field.std() or 1.0)


def _weave(shape: Shape, zoom: float, angle: float, rng: np.random.Generator) -> np.ndarray:
    threads = [(7 * zoom, angle + turn, 1.0) for turn in (0, 90)]
    crossings = [(7 * zoom * 2**0.5, angle + turn, 0.7) for turn in (45, 135)]
    slubs = sum(evanescent_field(shape, angle + turn, rng, grain=2 * zoom) for turn in (0, 90))
    return harmonic_field(shape, threads + crossings, rng) + 0.25 * slubs


def _sand(shape: Shape, zoom: float, angle: float, rng: np.random.Generator) -> np.ndarray:
    return indeterministic_field(shape, rng, grain=1.1 * zoom, roughness=0.3)


def _wood(shape: Shape, zoom: float, angle: float, rng: np.random.Generator) -> np.ndarray:
    drift = indeterministic_field(shape, rng, grain=70, roughness=0)
    rings = (_along(shape, angle) / (13 * zoom) + 0.5 * drift) % 1
    return 3 * rings**2 + 0.5 * evanescent_field(shape, angle + 90, rng, grain=zoom)


def _honeycomb(shape: Shape, zoom: float, angle: float, rng: np.random.Generator) -> np.ndarray:
    phases = [2 * np.pi * _along(shape, angle + turn) / (15 * zoom) for turn in (0, 120, 240)]
    cells = np.tanh(np.cos(phases).sum(axis=0) + 0.6)
    return cells + 0.15 * indeterministic_field(shape, rng, grain=3)


def _marble(shape: Shape, zoom: float, angle: float, rng: np.random.Generator) -> np.ndarray:
    return np.sqrt(np.abs(indeterministic_field(shape, rng, grain=16 * zoom, roughness=0.3)))


def _brushed(shape: Shape, zoom: float, angle: float, rng: np.random.Generator) -> np.ndarray:
    streaks = evanescent_field(shape, angle, rng, grain=0.9 * zoom)
    return streaks + 0.3 * indeterministic_field(shape, rng, grain=1)


def _bricks(shape: Shape, zoom: float, angle: float, rng: np.random.Generator) -> np.ndarray:
    course, up = np.divmod(_along(shape, angle + 90) / (14 * zoom), 1)
    across = (_along(shape, angle) / (32 * zoom) + course / 2) % 1
    to_joint = np.minimum(14 * (0.5 - np.abs(up - 0.5)), 32 * (0.5 - np.abs(across - 0.5)))
    return np.exp(-((to_joint / 1.3) ** 2)) + 0.14 * indeterministic_field(shape, rng, grain=3)


def _leopard(shape: Shape, zoom: float, angle: float, rng: np.random.Generator) -> np.ndarray:
    waves = [(rng.uniform(13, 20) * zoom, rng.uniform(0, 180), 1.0) for _ in range(40)]
    return -np.tanh(3 * (harmonic_field(shape, waves, rng) - 0.6))


def _corduroy(shape: Shape, zoom: float, angle: float, rng: np.random.Generator) -> np.ndarray:
    ribs = harmonic_field(shape, [(10 * zoom / n, angle, n**-1.5) for n in (1, 2, 3)], rng)
    return ribs + 0.45 * indeterministic_field(shape, rng, grain=1.5)


def _clouds(shape: Shape, zoom: float, angle: float, rng: np.random.Generator) -> np.ndarray:
    return indeterministic_field(shape, rng, grain=9 * zoom, roughness=0.55)


def _linen(shape: Shape, zoom: float, angle: float, rng: np.random.Generator) -> np.ndarray:
    warp, weft = (evanescent_field(shape, angle + turn, rng, grain=zoom) for turn in (0, 90))
    return warp + weft + 0.5 * indeterministic_field(shape, rng, grain=1)


def _ripples(shape: Shape, zoom: float, angle: float, rng: np.random.Generator) -> np.ndarray:
    waves = [(rng.uniform(9, 15) * zoom, rng.normal(angle + 55, 12), 1.0) for _ in range(30)]
    return harmonic_field(shape, waves, rng)


_KINDS: tuple[Callable[[Shape, float, float, np.random.Generator], np.ndarray], ...] = (
    _weave, _sand, _wood, _honeycomb, _marble, _brushed,
    _bricks, _leopard, _corduroy, _clouds, _linen, _ripples,
)  # fmt: skip
