"""Exact nearest-neighbour search. `searcher.Searcher` is the way in."""
