"""Timing shared by the benchmarks: ours beside a peer, in the same run."""

import time
from collections.abc import Callable
from dataclasses import dataclass


def best_seconds(*calls: Callable[[], object], rounds: int = 5) -> list[float]:
    """Each call's quickest time, after a warm-up. They take turns, so that drift hits all alike."""
    times: list[list[float]] = [[] for _ in calls]
    for _ in range(rounds + 1):
        for call, taken in zip(calls, times, strict=True):
            start = time.perf_counter()
            call()
            taken.append(time.perf_counter() - start)
    return [min(taken[1:]) for taken in times]


@dataclass(frozen=True)
class Comparison:
    """One row of the speed table. `floor` and `aim` are ratios of the peer's time to ours."""

    work: str
    peer: str
    seconds: float
    peer_seconds: float
    floor: float | None = None
    aim: float | None = None

    @property
    def ratio(self) -> float:
        return float(self.peer_seconds / self.seconds)


@dataclass(frozen=True)
class Figure:
    """A measurement that has no peer. `target` is its floor or limit, in words."""

    work: str
    value: str
    target: str = ""


def spelled(seconds: float) -> str:
    """A time in the unit that suits it, to three figures."""
    unit, scale = ("µs", 1e6) if seconds < 1e-3 else ("ms", 1e3) if seconds < 1 else ("s", 1)
    return f"{float(f'{seconds * scale:.3g}'):g} {unit}"
