"""From a density map to the places of the people in it."""

import numpy as np

from edge_smmr.arrays import Array
from edge_smmr.counting.density import unit_bumps

_LEAST_PERSON = 0.6  # of one person's bump; fainter ones flicker, and make false crossings
_ROUNDS = 3
MOST_PEOPLE = 100


class PeopleFinder:
    def __init__(self, grid: tuple[int, ...], spread: float) -> None:
        self._grid, self._spread = grid, spread
        # One person at each cell's middle, along each axis.
        self._down, self._across = (unit_bumps(np.arange(n) + 0.5, n, spread) for n in grid)
        self._norms = np.outer((self._down**2).sum(axis=1), (self._across**2).sum(axis=1))
        self._lengths = np.sqrt(self._norms)
        self._cross_down, self._cross_across = (
            self._down @ self._down.T,
            self._across @ self._across.T,
        )

    def __call__(self, density: Array) -> tuple[Array, Array]:
        """Their places [n, 2], as x and y in cells, and how much of the map each explains [n]."""
        fits = self._down @ density @ self._across.T
        places = []
        # Take away one person where the map is fullest, until too little is left anywhere.
        for _ in range(min(MOST_PEOPLE, round(density.sum() + 0.3))):
            row, column = divmod(int((fits / self._lengths).argmax()), self._grid[1])
            if fits[row, column] < _LEAST_PERSON * self._norms[row, column]:
                break
            places.append((column + 0.5, row + 0.5))
            fits -= np.outer(self._cross_down[row], self._cross_across[column])
        return (
            self._refine(np.array(places), density) if places else (np.zeros((0, 2)), np.zeros(0))
        )

    def _refine(self, places: Array, density: Array) -> tuple[Array, Array]:
        """EM for equal Gaussians: each person moves to the middle of their share of the map."""
        rows, columns = self._grid
        for _ in range(_ROUNDS):
            across = unit_bumps(places[:, 0], columns, self._spread)
            down = unit_bumps(places[:, 1], rows, self._spread)
            unexplained = density / (down.T @ across + 1e-3)
            by_column, by_row = (down @ unexplained) * across, (across @ unexplained.T) * down
            middles = [(share @ (np.arange(share.shape[1]) + 0.5)) for share in (by_column, by_row)]
            masses = by_row.sum(axis=1)
            places = (np.column_stack(middles) + 1e-6 * places) / (masses[:, None] + 1e-6)
        return places, masses
