"""A bounded store of results, safe to share between threads."""

from collections.abc import Callable, Hashable, Mapping
from functools import lru_cache
from threading import Lock
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")


class Memo:
    """Keeps the latest `size` results. Of two threads that want the same one, the second waits."""

    def __init__(self, size: int) -> None:
        self._slot: Callable[[Hashable], tuple[Lock, list[Any]]] = lru_cache(size)(lambda _: (Lock(), []))

    def get(self, key: object, compute: Callable[[], T]) -> T:
        """The result stored under `key`, computed first if need be."""
        lock, held = self._slot(_frozen(key))
        with lock:
            if not held:
                held.append(compute())
        return held[0]


class _Same:
    """Stands for one object, and keeps it alive so that no other can take its id."""

    def __init__(self, value: object) -> None:
        self.value = value

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other.value is self.value


def _frozen(value: Any) -> Hashable:
    """Small values count by content, and tables by identity: hashing one would be slow, or sampled."""
    if isinstance(value, Mapping):
        return frozenset((name, _frozen(item)) for name, item in value.items())
    if isinstance(value, list | tuple | np.ndarray):
        return tuple(map(_frozen, value))
    try:
        hash(value)
    except TypeError:
        return _Same(value)
    return value
