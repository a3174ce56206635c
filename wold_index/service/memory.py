"""A cache that is bounded by the size of what it holds."""

import threading
from collections import OrderedDict
from collections.abc import Hashable
from typing import Generic, TypeVar

Value = TypeVar("Value")


class Memory(Generic[Value]):
    """The values used last, up to a total `budget`. The newest stays whatever its size."""

    def __init__(self, budget: int) -> None:
        self._room, self._lock = budget, threading.Lock()
        self._held: OrderedDict[Hashable, tuple[Value, int]] = OrderedDict()

    def get(self, key: Hashable) -> Value | None:
        with self._lock:
            if key not in self._held:
                return None
            self._held.move_to_end(key)
            return self._held[key][0]

    def put(self, key: Hashable, value: Value, size: int) -> Value:
        with self._lock:
            self._room += self._held.pop(key, (None, 0))[1] - size
            self._held[key] = value, size
            while self._room < 0 and len(self._held) > 1:
                self._room += self._held.popitem(last=False)[1][1]
        return value
