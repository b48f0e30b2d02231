"""Fits an atlas to layouts."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fogplan_lab.training.layouts import Layout
from fogplan_lab.training.mixture import Draws, Indices, Numbers, cluster_layouts
from fogplan_ranker.atlas import mixture as s
from fogplan_ranker.atlas.mixture import NO_ATLAS, Atlas, costs_of

# Matching tries each component at each start, so these bound its cost.
_MAX_COMPONENTS, _MAX_ALIGNMENTS = 64, 3000
# Things get moved, so nothing but a wall is ever ruled out.
_LEAST_CHANCE = 1e-3
# An unseen value of these facts rules a layout class out: the predicate, the kind and the hint.
_STRICT_FACTS = (0, 1, 3)


def fit_atlas(levels: Sequence[Sequence[Layout]], seed: int) -> Atlas:
    """Fit an atlas. Levels with the same size and walls share a layout class; oversized ones are left out."""
    frames = defaultdict[object, list[Layout]](list)
    for layouts in levels:
        for shape in sorted(
            {each.tiles.shape for each in layouts if max(each.tiles.shape) <= s.LONGEST_SIDE}
        ):
            alike = [each for each in layouts if each.tiles.shape == shape]
            walls = np.array([each.truth.classes == s.WALL for each in alike])
            one_start = len({each.start for each in alike}) == 1
            frames[shape, walls.all(axis=0).tobytes(), walls.any(axis=0).tobytes(), one_start] += alike
    random = np.random.default_rng(seed)
    classes = [_LayoutClassFit(layouts, random).fitted(sum(map(len, levels))) for layouts in frames.values()]
    return Atlas._make(map(np.concatenate, zip(NO_ATLAS, *classes, strict=True)))


class _LayoutClassFit:
    def __init__(self, layouts: Sequence[Layout], random: np.random.Generator) -> None:
        self._shape, self._random, count = layouts[0].tiles.shape, random, len(layouts)
        self._classes = np.array([each.truth.classes for each in layouts]).reshape(count, -1)
        self._contexts = np.array([each.truth.contexts for each in layouts]).reshape(count, -1)
        self._cells = cells = self._classes.shape[1]
        starts = np.array([each.start[0] * self._shape[1] + each.start[1] for each in layouts])
        self._starts = Draws(starts[:, None], _evenly((self._classes == s.GROUND).mean(axis=0))).pooled()
        marks = np.array([each.wanted for each in layouts]).reshape(count, -1)
        self._wanted = [self._one_of(marks >> want & 1, want) for want in range(s.WANTS)]
        facts = np.array([each.truth.facts for each in layouts])
        ever, owner = np.isin(np.arange(s.FACT_VALUES), facts), np.repeat(np.arange(s.FACTS), s.FACT_SIZES)
        self._possible_facts = ever | ~np.isin(owner, _STRICT_FACTS)
        self._facts = Draws(facts, ever / np.bincount(owner, ever)[owner]).pooled()
        self._all = Draws(np.arange(cells) * s.CLASSES + self._classes, np.ones(cells * s.CLASSES))

    def _one_of(self, marks: NDArray[np.integer], want: int) -> Draws:
        """A categorical variable for one marked cell of each layout, with an extra value for none."""
        picked = np.where(
            marks.any(axis=1), (marks * self._random.random(marks.shape)).argmax(axis=1), self._cells
        )
        hosts = np.isin(self._classes, [s.DOOR] if want == s.WANTED_DOOR else [s.GROUND, s.THING, s.PLACE])
        share = marks.any(axis=1).mean()
        prior = np.append(share * _evenly(hosts.mean(axis=0) + marks.mean(axis=0)), 1 - share)
        return Draws(picked[:, None], prior).pooled()

    def _components(self) -> Indices:
        # Portable objects are placed at random in each layout, and their noise would dominate the clustering.
        built = np.where(self._classes >= s.THING, s.GROUND, self._classes)
        built = built[:, (built != built[0]).any(axis=0)]
        values = np.arange(built.shape[1]) * s.CLASSES + built
        shares = np.bincount(values.ravel(), minlength=built.shape[1] * s.CLASSES) / len(built)
        places = np.hstack([draws.values for draws in (self._starts, *self._wanted)])
        views = [
            (built != s.GROUND).astype(np.float64),
            np.hstack(np.divmod(places, self._shape[1])) / max(self._shape),
            np.eye(s.FACT_VALUES)[self._facts.values].sum(axis=1),
        ]
        # A tool that the goal names would be two identical variables, and count twice.
        is_named = np.array_equal(self._wanted[s.WANTED_TOOL].values, self._wanted[s.WANTED_THING].values)
        variables = [
            self._starts,
            *self._wanted[: s.WANTS - is_named],
            self._facts,
            *[Draws(values, shares, 1 / (len(built) + 1))] * bool(built.size),
        ]
        most = min(_MAX_COMPONENTS, _MAX_ALIGNMENTS // len(np.unique(self._starts.values)))
        return cluster_layouts(variables, views, most)

    def fitted(self, all_layouts: int) -> Atlas:
        components = self._components()
        sizes = np.bincount(components)
        starts = self._starts.chances(components)
        # Zero the prior's residue at impossible starts, or matching would try every cell.
        starts[:, self._starts.prior < 1e-2 / self._cells / np.sqrt(len(components))] = 0
        wanted = np.stack([draws.chances(components)[:, :-1] for draws in self._wanted], axis=2)
        odds = self._odds(wanted, components)
        # A tool is needed only now and then. The other kinds are looked for when the goal names them.
        wanted[..., : s.WANTED_TOOL] /= np.maximum(
            wanted[..., : s.WANTED_TOOL].sum(axis=1, keepdims=True), 1e-9
        )
        facts = np.maximum(self._facts.chances(components), _LEAST_CHANCE) * self._possible_facts
        return Atlas(
            np.array([[*self._shape, len(sizes)]], np.int32),
            costs_of(np.dstack([self._class_chances(components), starts])).reshape(-1, s.COSTS_A_CELL),
            costs_of(wanted).reshape(-1, s.WANTS),
            costs_of(np.column_stack([facts, sizes / all_layouts])),
            odds[None].astype(np.float32),
            self._random.choice([-0.5, 0.5], (1, s.CODE_WIDTH)).astype(np.float32),
        )

    def _class_chances(self, components: Indices) -> Numbers:
        shares = self._all.counts(0 * components)[0] / len(components)
        chances = (
            self._all._replace(prior=shares, own_part=1 / (len(components) + 1))
            .chances(components)
            .reshape(-1, self._cells, s.CLASSES)
        )
        walled = shares.reshape(-1, s.CLASSES)[:, s.WALL, None]
        possible = np.where(np.arange(s.CLASSES) == s.WALL, walled > 0, walled < 1)
        allowed: Numbers = np.maximum(chances, _LEAST_CHANCE) * possible
        return allowed

    def _odds(self, wanted: Numbers, components: Indices) -> Numbers:
        """By kind of target and room context: how often it was found there, over how often predicted."""
        odds = np.ones((s.WANTS, s.CONTEXTS))
        for want, draws in enumerate(self._wanted):
            rows = np.flatnonzero(draws.values[:, 0] < self._cells)
            chances = wanted[components[rows], :, want]
            chances /= chances.sum(axis=1, keepdims=True)
            expected = np.bincount(self._contexts[rows].ravel(), chances.ravel(), s.CONTEXTS)
            found = np.bincount(self._contexts[rows, draws.values[rows, 0]], minlength=s.CONTEXTS)
            odds[want] = (found + 3) / (expected + 3)
        odds[:, s.NO_DOOR] = 1
        return odds


def _evenly(weights: Numbers) -> Numbers:
    shares: Numbers = weights / max(weights.sum(), 1e-9)
    return shares
