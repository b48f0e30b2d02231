"""Section 8: whether Omega-bel's boundary can be learned, and whether knowing it wins more."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from fogplan_core.belief import Belief
from fogplan_core.frontier import FrontierRanker
from fogplan_core.world.actions import FORWARD
from fogplan_lab.episode import play
from fogplan_lab.paper.estimates import Estimate, mean, rate, ratio
from fogplan_lab.paper.parts.arms import Arm
from fogplan_lab.paper.parts.distilled import DistilledPrior, Relational, distil, predict, shuffled
from fogplan_lab.paper.parts.oracle import PROVED, UNDECIDED, Labels, Maps, label
from fogplan_lab.paper.parts.prior import WithPrior
from fogplan_lab.paper.parts.wanderer import Wanderer
from fogplan_lab.paper.rows import Better, Row
from fogplan_lab.paper.trials import DOOR_KEY, Setup, run_trials
from fogplan_lab.scenario import Scenario
from fogplan_lab.shocks.base import Env
from fogplan_lab.truth import cell_of

_DENSE, _HELD_OUT = Scenario("MiniGrid-SimpleCrossingS9N3-v0"), Scenario("MiniGrid-FourRooms-v0")
_LEVELS = (DOOR_KEY, _DENSE, Scenario("BabyAI-GoToLocal-v0"))
_STEPS_A_LAYOUT = 40
_HELD_OUT_EVERY = 3


class Sample(NamedTuple):
    seed: int
    belief: Belief
    view: bytes
    moved: bool | None  # in the simulator, if the next action was a step forward


class Marks(NamedTuple):
    """On held-out layouts, of one model or as arrays of several. All but `step` are mean recalls."""

    step: float
    step_recall: float
    reachable: float
    reach_class: float
    witness: float


def rows(setup: Setup) -> Iterator[Row]:
    # The models are tiny, and each core already has an experiment.
    torch.set_num_threads(1)
    samples = [sample for level in _LEVELS for sample in gather(level.make(), setup.seeds(120))]
    maps, seeds = Maps.of([sample.belief for sample in samples]), np.array([each.seed for each in samples])
    labels = label(maps)
    beliefs = [kinds.tobytes() + pose.tobytes() for kinds, pose in zip(maps.kinds, maps.poses, strict=True)]
    targets = [b"".join(part.tobytes() for part in parts) for parts in zip(*labels, strict=True)]
    yield Row(
        8,
        "ceiling of the oracle's labels, given the belief",
        1,
        ceiling(zip(seeds, beliefs, targets, strict=True)),
    )
    yield Row(8, "ceiling of true collisions, given the view", 1, collision_ceiling(samples))
    undecided, asked = (
        np.bincount(seeds, (maps.asked & cells).sum((1, 2))) for cells in (labels.reach == UNDECIDED, True)
    )
    yield Row(8, "decidability share P(R1)", 0.293, ratio(undecided, asked))

    held_out = seeds % _HELD_OUT_EVERY == 0
    runs, updates = setup.seeds(10), setup.size(600)

    def marks_of(inputs: Maps, **options: bool) -> Marks:
        each = [train_and_mark(inputs, labels, held_out, updates, run, **options) for run in runs]
        return Marks._make(np.transpose(each))

    relational = marks_of(maps)
    for name, marks, step, reachable in (
        ("relational", relational, 1, 1),
        ("flattened", marks_of(maps, flat=True), 0.519, 0.465),
        ("shuffled", marks_of(shuffled(maps, 0)), 0.404, 0.5),
    ):
        yield Row(8, f"Omega-bel, {name}: transition accuracy", step, mean(marks.step))
        yield Row(8, f"Omega-bel, {name}: reachability", reachable, mean(marks.reachable))
    yield Row(
        8, "Omega-bel, relational: transition recall over 3 classes", 0.667, mean(relational.step_recall)
    )
    yield Row(8, "witness kind is distillable", 1, mean(relational.witness))
    without = marks_of(maps, witnesses=False).reach_class
    yield Row(
        8,
        "witness kind is redundant: what learning it adds to the class",
        0,
        mean(np.subtract(relational.reach_class, without)),
    )

    model = distil(maps.take(~held_out), _take(labels, ~held_out), updates, 0)
    assert isinstance(model, Relational)
    yield from _capability(setup, DistilledPrior(model))


def _capability(setup: Setup, prior: DistilledPrior) -> Iterator[Row]:
    # Seeds past those that the samples came from.
    seeds, wanderer = range(1000, 1000 + setup.size(100)), Wanderer(prior.can_step)
    for name, level, reactive, searched in (
        ("dense", _DENSE, 0.36, 0.733),
        ("held-out", _HELD_OUT, 0.65, 0.76),
    ):
        env, frontier = level.make(), FrontierRanker()
        plain, guided = (run_trials(env, Arm(each), seeds) for each in (frontier, WithPrior(frontier, prior)))
        yield Row(8, f"{name}: success, reactive", reactive, rate(run_trials(env, wanderer, seeds).won))
        yield Row(8, f"{name}: success, search", searched, rate(plain.won), Better.HIGHER)
        yield Row(8, f"{name}: success, search with the prior", searched, rate(guided.won), Better.HIGHER)
        yield Row(
            8,
            f"{name}: nodes with the prior over nodes without",
            1,
            ratio(guided.nodes, plain.nodes),
            Better.LOWER,
        )
    yield Row(8, "episodes in which the reactive policy proposes a collision", 0, rate(wanderer.violations))


def gather(env: Env, seeds: range) -> Iterator[Sample]:
    """The beliefs of episodes in which half the actions are random."""
    world: Any = env.unwrapped
    arm = Arm(FrontierRanker())
    cells: list[tuple[int, int]] = []
    for seed in seeds:
        episode = play(env, arm, seed, 0.5, lambda _: cells.append(cell_of(world.agent_pos)))
        for step in islice(episode, _STEPS_A_LAYOUT):
            moved = cell_of(world.agent_pos) != cells.pop()
            yield Sample(
                seed,
                arm.belief,
                step.observation["image"].tobytes(),
                moved if step.action == FORWARD else None,
            )


def collision_ceiling(samples: Sequence[Sample]) -> Estimate:
    return ceiling((seed, view, moved) for seed, _, view, moved in samples if moved is not None)


def ceiling(cases: Iterable[tuple[int, Hashable, Hashable]]) -> Estimate:
    """The accuracy of the best function from input to label, over (seed, input, label).

    An input that occurs once could only be right, so it is left out.
    """
    groups: defaultdict[Hashable, list[tuple[int, Hashable]]] = defaultdict(list)
    for seed, given, answer in cases:
        groups[given].append((seed, answer))
    seeds, right = [], []
    for group in groups.values():
        if len(group) > 1:
            ((commonest, _),) = Counter(answer for _, answer in group).most_common(1)
            seeds += [seed for seed, _ in group]
            right += [answer == commonest for _, answer in group]
    return ratio(np.bincount(seeds, right), np.bincount(seeds))


def train_and_mark(
    inputs: Maps, labels: Labels, held_out: NDArray[np.bool_], updates: int, seed: int, **options: bool
) -> Marks:
    model = distil(inputs.take(~held_out), _take(labels, ~held_out), updates, seed, **options)
    said, truth, asked = (
        predict(model, inputs.take(held_out)),
        _take(labels, held_out),
        inputs.asked[held_out],
    )
    undecided = asked & (truth.reach == UNDECIDED)
    return Marks(
        float(np.mean(said.step == truth.step)),
        _mean_recall(said.step, truth.step, 3),
        _mean_recall(said.reach[asked] == PROVED, truth.reach[asked] == PROVED, 2),
        _mean_recall(said.reach[asked], truth.reach[asked], 3),
        _mean_recall(said.witness[undecided], truth.witness[undecided], 2),
    )


def _take(labels: Labels, which: NDArray[np.bool_]) -> Labels:
    return Labels(*(part[which] for part in labels))


def _mean_recall(said: NDArray[Any], truth: NDArray[Any], classes: int) -> float:
    """A class that never occurs counts as 0, as it does in the paper."""
    right = np.bincount(truth, said == truth, classes)
    return float(np.mean(right / np.bincount(truth, minlength=classes).clip(1)))
