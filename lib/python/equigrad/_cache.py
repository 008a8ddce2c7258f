"""Key/value caches, for running a transformer a few tokens at a time."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NoReturn, Self

from . import _conversion, _core, _dtypes
from ._device import Device, DeviceLike, as_device
from ._dtypes import DType, DTypeLike, as_dtype
from ._tensor import Operand, Tensor


class KVCache:
    """One sequence's keys and values for every layer, stored on a device as `dtype`.

    In a step, each layer calls `attend_cached` once. The cache has room for `capacity` tokens at
    first, and grows as needed.
    """

    __slots__ = ("__weakref__", "_device", "_dtype", "_handle", "_layers")

    def __init__(
        self,
        layers: int,
        dtype: DTypeLike = _dtypes.float32,
        capacity: int = 0,
        *,
        device: DeviceLike = None,
    ) -> None:
        self._layers, self._dtype, self._device = layers, as_dtype(dtype), as_device(device)
        self._handle = _core.new_cache(self._device, layers, self._dtype._code, capacity)

    @property
    def layers(self) -> int:
        """The number of layers."""
        return self._layers

    @property
    def dtype(self) -> DType:
        """The type in which keys and values are stored."""
        return self._dtype

    @property
    def device(self) -> Device:
        """The device that holds them."""
        return self._device

    @property
    def length(self) -> int:
        """The number of tokens that every layer holds."""
        return _core.cache_length(self._handle)

    def positions(self, count: int) -> Tensor:
        """The positions of the next `count` tokens, as int32. In a replay they are then current."""
        return _core.cache_positions(self._device, self._handle, count)

    def cut(self, length: int) -> None:
        """Keeps only the first `length` tokens."""
        _core.cache_cut(self._handle, length)

    def branch(self) -> Self:
        """A second cache with the same tokens. The two share memory until they differ."""
        other = object.__new__(type(self))
        other._layers, other._dtype, other._device = self._layers, self._dtype, self._device
        other._handle = _core.cache_branch(self._handle)
        if hasattr(self, "__dict__"):
            vars(other).update(vars(self))
        return other

    def __copy__(self) -> Self:
        return self.branch()

    def __deepcopy__(self, memo: object) -> Self:
        return self.branch()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a KVCache cannot be pickled; feed its tokens to a new one")

    def __repr__(self) -> str:
        length = "" if _core.is_recording() else f", length={self.length}"
        return f"KVCache(layers={self._layers}, dtype={self._dtype}{length})"


def attend_cached(
    q: Operand,
    k: Operand,
    v: Operand,
    cache: KVCache | Sequence[KVCache],
    layer: int,
    *,
    counts: Sequence[int] | None = None,
    scale: float | None = None,
    window: int | None = None,
) -> Tensor:
    """Adds new tokens' keys and values to a layer of a cache, and attends causally to all of it.

    q is (T, H, D), k is (T, G, D) and v is (T, G, E). They give (T, H, E), with the bits of `attend`
    on the whole sequence. With several caches, the T tokens are those of each sequence in turn:
    `counts` of them, or else equally many. Gradients go to q, k and v, and not to earlier tokens.
    """
    if scale == 0 or window == 0:
        raise ValueError("attend_cached: neither the scale nor the window may be 0")
    caches = [cache] if isinstance(cache, KVCache) else list(cache)
    if not caches or not all(isinstance(each, KVCache) for each in caches):
        raise TypeError("attend_cached: a KVCache is needed, or a sequence of them")
    if not isinstance(q, Tensor):
        q = _conversion.asarray(q, device=caches[0].device)
    if counts is None:
        tokens = q.shape[0] if q.shape else 0
        if tokens % len(caches):
            raise ValueError(f"attend_cached: {len(caches)} caches need counts for {tokens} tokens")
        counts = [tokens // len(caches)] * len(caches)
    handles = tuple(each._handle for each in caches)
    return _core.attend_cached(q, k, v, handles, counts, layer, scale or 0, window or 0)
