"""Which episodes a run plays."""

from itertools import chain, islice

import numpy as np

from fogplan_lab.training.games import Play
from fogplan_lab.training.layouts import draw_layouts
from fogplan_lab.training.pool import WorkerPool
from fogplan_lab.training.recipe import SIMULATED_PER_EPISODE, Recipe
from fogplan_lab.training.simulator import can_sweep

_LAYOUTS_A_JOB = 250
# The other episodes of a level that can be swept teach what a sweep leaves out: things in the way.
_SWEPT_SHARE = 0.8


class Curriculum:
    def __init__(self, recipe: Recipe, pool: WorkerPool) -> None:
        self._recipe, seeds = recipe, recipe.layout_seeds
        parts = [seeds[first : first + _LAYOUTS_A_JOB] for first in range(0, len(seeds), _LAYOUTS_A_JOB)]
        drawn = pool.map(
            draw_layouts, [(env_id, part, recipe.task) for env_id in recipe.envs for part in parts]
        )
        self.layouts = [list(chain.from_iterable(islice(drawn, len(parts)))) for _ in recipe.envs]

    def round(self, index: int, random: np.random.Generator) -> list[Play]:
        recipe, plays = self._recipe, []
        for level, (env_id, layouts) in enumerate(zip(recipe.envs, self.layouts, strict=True)):
            for seed in recipe.seeds(index):
                if not recipe.simulates(env_id):
                    plays.append(Play(level, env_id, seed))
                    continue
                for pick in random.integers(len(layouts), size=SIMULATED_PER_EPISODE):
                    sweep = random.random() < _SWEPT_SHARE and can_sweep(layouts[pick])
                    plays.append(Play(level, env_id, seed + level, layouts[pick], bool(sweep)))
        return plays
