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


def in_turn(n_exemplars: int, k: int) -> Route:
    tiles = np.arange(-(-n_exemplars // LANES))
    return Route(tiles, np.full(len(tiles), k))


def guessing(n_exemplars: int, k: int) -> Route:
    """A fair share of the tiles holds about that share of the k nearest, and seldom many more.

    A limit that allows for no more saves most of the near misses, but may prove too low.
    """
    tiles = in_turn(n_exemplars, k).tiles
    shares = (tiles + 1) / len(tiles)
    ranks = k * shares + 3 * np.sqrt(k * shares * (1 - shares)) + 2
    # Steps of the golden ratio spread every stretch of the route evenly over the tiles.
    return Route(np.argsort(tiles * 0.6180339887 % 1), np.minimum(ranks.astype(np.int64), k))
