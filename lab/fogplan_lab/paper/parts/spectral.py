"""The spectral tile encoder: tiles on which actions have like effects get one code."""

from collections.abc import Iterable

import numpy as np

from fogplan_core.world.actions import DROP, FORWARD, PICKUP, TOGGLE
from fogplan_core.world.tiles import NOTHING, Tiles
from fogplan_lab.paper.parts.arms import view_of
from fogplan_lab.shocks.base import Env

_PROBES = (FORWARD, PICKUP, TOGGLE)
_STEPS_A_LAYOUT = 60
# Tiles that differ in the effect of one action are then all but unconnected.
_BANDWIDTH = 0.1
# Eigenvectors of the Laplacian under this eigenvalue each mark a group that is nearly cut off.
_SMOOTH = 0.1


class SpectralEncoder:
    def __init__(self, effects: dict[int, list[float]]) -> None:
        """`effects` has, for each tile, how often each action changed the view when taken facing it."""
        profiles = np.array(list(effects.values()))
        affinity = np.exp(-np.square(profiles[:, None] - profiles).sum(-1) / _BANDWIDTH)
        degree = affinity.sum(1)
        eigenvalues, eigenvectors = np.linalg.eigh(
            np.eye(len(degree)) - affinity / np.sqrt(np.outer(degree, degree))
        )
        embedding = eigenvectors[:, eigenvalues < _SMOOTH]
        embedding /= np.linalg.norm(embedding, axis=1, keepdims=True)
        # A tile that was never probed keeps a code of its own.
        self.codes = np.arange(256, dtype=np.uint8)
        self.codes[list(effects)] = np.array(list(effects))[(embedding @ embedding.T > 0.5).argmax(1)]

    def __call__(self, tiles: Tiles) -> bytes:
        return self.codes[tiles].tobytes()


def probe_tiles(env: Env, seeds: Iterable[int]) -> dict[int, list[float]]:
    """Wander with no use of reward or mission, and try an action on each tile that is faced."""
    tries, changes = np.zeros((2, 256, len(_PROBES)))
    for seed in seeds:
        view, random = view_of(env.reset(seed=seed)[0]), np.random.default_rng(seed)
        for _ in range(_STEPS_A_LAYOUT):
            front, probe = view.tiles.item(view.column, view.row - 1), None
            if view.hand != NOTHING:
                action = DROP
            elif random.random() < 0.3:
                action = int(random.integers(2))
            else:
                # The probe least tried on this tile, but open ground is there to be crossed.
                probe = int(tries[front].argmin()) if front != NOTHING or tries[front].min() < 3 else 0
                action = _PROBES[probe]
            before, view = view, view_of(env.step(action)[0])
            if probe is not None:
                tries[front, probe] += 1
                changes[front, probe] += not np.array_equal(before.tiles, view.tiles)
    return {tile: (changes[tile] / tries[tile]).tolist() for tile in np.flatnonzero(tries.all(1)).tolist()}
