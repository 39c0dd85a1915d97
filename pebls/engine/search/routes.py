"""The order in which a sweep visits the exemplars, a tile at a time."""

from typing import NamedTuple

import numpy as np

from pebls.engine.records import Ints

LANES = 128
"""Exemplars in a tile. Rows of this length keep a tile of DNA or protein near the processor."""


class Route(NamedTuple):
    """The tiles in order, and for each the rank of the hit that then sets a query's limit."""

    tiles: Ints
    ranks: Ints


def certain(n_exemplars: int, k: int) -> Route:
    """Steps of the golden ratio spread every stretch of the route evenly over the tiles.

    Sorted exemplars, taken in turn, could each be nearer than the last.
    """
    tiles = np.argsort(np.arange(-(-n_exemplars // LANES)) * 0.6180339887 % 1)
    return Route(tiles, np.full(len(tiles), k))


def guessing(n_exemplars: int, k: int) -> Route:
    """A fair share of the tiles holds about that share of the k nearest, and seldom many more.

    A limit that allows for no more saves most of the near misses, but may prove too low.
    """
    tiles = certain(n_exemplars, k).tiles
    shares = np.arange(1, len(tiles) + 1) / len(tiles)
    ranks = k * shares + 3 * np.sqrt(k * shares * (1 - shares)) + 2
    return Route(tiles, np.minimum(ranks.astype(np.int64), k))
