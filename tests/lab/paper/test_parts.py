"""The parts that the paper leaves to its companion do what they are said to."""

import copy

import numpy as np
import pytest
import torch

from fogplan_core.frontier import FrontierRanker
from fogplan_core.ports import LOOK, RankQuery
from fogplan_core.world.tiles import BALL, BOX, KEY, NOTHING, WALL, tile_of
from fogplan_lab.episode import play
from fogplan_lab.paper.parts import oracle
from fogplan_lab.paper.parts.arms import Arm, view_of
from fogplan_lab.paper.parts.distilled import DistilledPrior, distil, shuffled
from fogplan_lab.paper.parts.frozen_map import PRUNE_BOUND, FrozenMap, render
from fogplan_lab.paper.parts.prior import WithPrior
from fogplan_lab.paper.parts.reactive import DISCOUNT, STEP_REWARD, UNTRIED, OmegaTd, raw
from fogplan_lab.paper.parts.spectral import SpectralEncoder, probe_tiles
from fogplan_lab.paper.parts.wanderer import Wanderer
from fogplan_lab.paper.sections import distillation, encoders
from fogplan_lab.paper.trials import DOOR_KEY, GO_TO_OBJ, GO_TO_OBJ_MAZE, run_trials
from fogplan_lab.worlds import from_picture
from playing import LEFT, RIGHT, make

pytestmark = pytest.mark.slow

FRONTIER = FrontierRanker()


def first_belief(picture, **settings):
    arm = Arm(FRONTIER)
    next(play(from_picture(picture, **settings), arm, 0))
    return arm.belief


def test_omega_td_learns_its_own_layouts_and_not_others():
    env, learner, own = GO_TO_OBJ.make(), OmegaTd(), range(6)
    assert not any(run_trials(env, learner, own).won)
    learner.train(env, list(own) * 60)
    table = copy.deepcopy(learner.table)
    assert sum(run_trials(env, learner, own).won) >= 5
    assert sum(run_trials(env, learner, range(6, 26)).won) <= 5
    assert learner.table == table


def test_the_prune_bound_is_one_step_back_from_an_untried_move():
    assert pytest.approx(STEP_REWARD + DISCOUNT * UNTRIED) == PRUNE_BOUND


@pytest.mark.parametrize("scenario", [DOOR_KEY, GO_TO_OBJ_MAZE])
def test_a_view_rendered_from_the_belief_is_minigrids_own(scenario):
    env, arm = scenario.make(), Arm(FRONTIER)
    for seed in range(4):
        for step in play(env, arm, seed, 0.3):
            assert np.array_equal(render(arm.belief, arm.belief.pose), view_of(step.observation).tiles)


@pytest.mark.parametrize(("barred", "taken"), [(LEFT, RIGHT), (RIGHT, LEFT)])
def test_the_frozen_map_cuts_a_branch_at_the_bound_and_not_above_it(barred, taken):
    env = from_picture(" ".join(["#" * 7, *["#.....#"] * 6, "#....>#", *["#.....#"] * 6, "#" * 7]))
    observation, _ = env.reset(seed=0)

    def first_action(value):
        values = [value if move == barred else UNTRIED for move in range(3)]
        prior = FrozenMap({raw(view_of(observation).tiles): values})
        return Arm(WithPrior(FRONTIER, prior)).act(observation).action

    assert first_action(PRUNE_BOUND) == taken
    assert first_action(PRUNE_BOUND + 0.001) == Arm(FRONTIER).act(observation).action


def test_a_shuffled_map_keeps_the_values_and_loses_their_places():
    table = {bytes([view]): [view, view + 0.25, view + 0.5] for view in range(20)}
    dealt = FrozenMap(table).shuffled().table
    assert sorted(np.ravel(list(dealt.values()))) == sorted(np.ravel(list(table.values())))
    assert dealt.keys() == table.keys()
    assert all(dealt[view] != table[view] for view in table)


def test_the_spectral_encoder_groups_tiles_by_what_they_do_and_that_transfers():
    env = GO_TO_OBJ.make()
    encoder = SpectralEncoder(probe_tiles(env, range(400)))
    groups = [
        {encoder.codes[tile_of(kind, colour)] for kind in kinds for colour in range(6)}
        for kinds in ((KEY, BALL), (BOX,))
    ]
    assert [len(group) for group in groups] == [1, 1]
    assert len({*groups[0], *groups[1], encoder.codes[NOTHING], encoder.codes[tile_of(WALL, 5)]}) == 4
    assert sum(encoders.transfer(env, encoder, 300, 30)) >= sum(encoders.transfer(env, raw, 300, 30)) + 10


def test_the_oracle_proves_refutes_and_names_what_it_waits_for():
    belief = first_belief("####### #>.L..# ####### #.....# #######", see_through_walls=True)
    step, (reach,), (witness,) = oracle.label(oracle.Maps.of([belief]))

    def at(x, y):
        return x - belief.chart.left, y - belief.chart.top

    assert step.tolist() == [oracle.PROVED]
    assert (reach[at(1, 0)], reach[at(1, 1)]) == (oracle.PROVED, oracle.REFUTED)
    assert (reach[at(3, 0)], witness[at(3, 0)]) == (oracle.UNDECIDED, oracle.INTERACTION)
    assert (reach[at(1, 2)], witness[at(1, 2)]) == (oracle.UNDECIDED, oracle.LOOK)


def test_a_cause_of_collisions_that_no_view_shows_lowers_the_ceiling():
    honest, haunted = (
        distillation.collision_ceiling(list(distillation.gather(make(DOOR_KEY.env_id, *shocks), range(15))))
        for shocks in ((), ("dropped-actions:chance=0.3",))
    )
    assert haunted.high < honest.low == 1


def test_inputs_that_occur_once_do_not_raise_a_ceiling():
    cases = [(seed, "same", seed < 30) for seed in range(40)] + [(seed, seed, True) for seed in range(40)]
    assert distillation.ceiling(cases).value == 0.75


@pytest.fixture(scope="module")
def beliefs():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    samples = list(distillation.gather(DOOR_KEY.make(), range(20)))
    maps = oracle.Maps.of([sample.belief for sample in samples])
    yield maps, oracle.label(maps), np.array([sample.seed >= 15 for sample in samples])
    torch.set_num_threads(threads)


def test_the_relational_model_needs_its_training_and_its_relations(beliefs):
    maps, labels, held_out = beliefs
    trained, untrained, broken = (
        distillation.train_and_mark(inputs, labels, held_out, updates, 0)
        for inputs, updates in ((maps, 100), (maps, 0), (shuffled(maps, 0), 100))
    )
    assert min(trained.reachable, trained.step) > 0.97
    assert max(untrained.reachable, broken.reachable) < 0.7


def test_the_distilled_prior_cuts_a_pose_inside_a_wall_and_steers_the_wanderer(beliefs):
    prior = DistilledPrior(distil(*beliefs[:2], 100, 0))
    candidates = np.array([[1, 0, 0, LOOK, 1, 1], [1, 1, 0, LOOK, 1, 1]], np.int32)
    assert prior.cuts(RankQuery(first_belief("##### #>..# #####"), candidates)).tolist() == [False, True]

    wary, blind = Wanderer(prior.can_step), Wanderer(lambda view: True)
    for wanderer in (wary, blind):
        run_trials(make(DOOR_KEY.env_id, max_steps=50), wanderer, range(3))
    assert not any(wary.violations)
    assert all(blind.violations)
