"""The monitor in shocked worlds."""

import pytest
from minigrid.wrappers import FullyObsWrapper, StochasticActionWrapper

from fogplan import Agent
from fogplan_core.belief.ledger import DivergenceKind
from fogplan_core.planning import Abstention, ReplanCause
from fogplan_core.world.rows import MAX_TRIES
from fogplan_lab.episode import run_episode
from fogplan_lab.shock_table import ENVIRONMENTS
from fogplan_lab.shocks import JammedDoor, LongStride, OtherKey
from fogplan_lab.worlds import from_picture
from playing import FORWARD, TOGGLE, Episode, make

DOOR_KEY = "MiniGrid-DoorKey-8x8-v0"
OPEN_GROUND = [
    (shock, env_id)
    for shock in ("invisible-wall", "long-stride", "displaced")
    for env_id in ("MiniGrid-Empty-16x16-v0", "MiniGrid-DoorKey-16x16-v0")
]


def toggles_at_shut_doors(episode):
    return sum(step.action == TOGGLE and step.observation["image"][3, 5, 2] > 0 for step in episode.steps)


@pytest.mark.parametrize(
    ("shock", "env_id"),
    [*((shock, env_id) for shock, envs in ENVIRONMENTS.items() for env_id in envs), *OPEN_GROUND],
)
def test_a_shocked_world_is_won(shock, env_id):
    env = make(env_id, shock)
    for seed in range(8):
        outcome = run_episode(env, Agent(), seed)
        assert outcome.success, f"seed {seed}: {outcome.ending}"


@pytest.mark.parametrize(
    ("shock", "env_id", "kind"),
    [
        ("fragile-key", DOOR_KEY, DivergenceKind.CHANGED_EFFECT),
        ("jammed-door", "Fogplan-TwoRoutes-v0", DivergenceKind.BLOCKED_TRANSITION),
        ("moving-target", "MiniGrid-DoorKey-16x16-v0", DivergenceKind.WORLD_CHANGED),
        ("displaced:chance=1", "BabyAI-GoToObjMaze-v0", DivergenceKind.POSE_SLIP),
    ],
)
def test_a_divergence_is_typed_and_forces_a_replan(shock, env_id, kind):
    episodes = [Episode(make(env_id, shock), seed=seed) for seed in range(3)]
    assert kind in {found.kind for episode in episodes for found in episode.divergences}
    for decision in (decision for episode in episodes for decision in episode.decisions):
        assert bool(decision.divergences) == (decision.cause == ReplanCause.DIVERGENCE)


def test_a_jammed_door_is_routed_around_where_the_naive_agent_loops():
    env = make("Fogplan-TwoRoutes-v0", "jammed-door")
    monitored, naive = Episode(env), Episode(env, Agent(monitor=False))
    assert monitored.won and toggles_at_shut_doors(monitored) == 3
    assert not naive.won and toggles_at_shut_doors(naive) > 500


@pytest.mark.parametrize("picture", ["###### #>.DG# ######", "###### #>.LG# #kr### #..### ######"])
def test_the_only_door_jammed_is_named_after_a_bounded_number_of_tries(picture):
    episode = Episode(JammedDoor(from_picture(picture, legend={"r": "red key"})))
    assert episode.last.abstention == Abstention.BLOCKED
    assert "the yellow door at (2, 0) did not open" in episode.last.reason
    assert toggles_at_shut_doors(episode) == MAX_TRIES


def test_a_door_that_works_after_all_is_cleared_and_teaches_patience():
    episode = Episode(make("Fogplan-TwoLocks-v0", "stiff-door:toggles=5"))
    ledger = episode.agent.belief.ledger
    assert episode.won and "doors take 5 toggles" in episode.last.reason
    assert [(trial.failures, trial.successes) for trial in ledger.trials] == [(0, 1), (0, 1)]
    assert len({found[1:3] for found in episode.divergences}) == 1, "the second door was no surprise"


def test_a_key_found_by_trial_is_used_at_once_on_the_like_door():
    episode = Episode(make("Fogplan-TwoLocks-v0", "other-key"))
    (rule,) = episode.agent.belief.ledger.rules
    assert episode.won and "keys open" in str(rule) and str(rule) in episode.last.reason
    assert len({found[1:3] for found in episode.divergences}) == 1


def test_another_key_is_tried_when_none_has_the_colour_of_the_lock():
    assert Episode(OtherKey(from_picture("####### #>..LG# #...### #...### #######"))).won


def test_rules_carry_over_on_request_and_are_dropped_when_contradicted():
    shocked, agent = make(DOOR_KEY, "fragile-key"), Agent()
    Episode(shocked, agent)

    def divergences_with_kept_rules(env):
        agent.reset(keep_rules=True)
        observation, ended, found = env.reset(seed=1)[0], False, []
        while not ended:
            decision = agent.act(observation)
            found += decision.divergences
            observation, _, ended, _, _ = env.step(decision.action)
        return len(found), list(map(str, agent.belief.ledger.rules))

    assert divergences_with_kept_rules(shocked) == (0, ["unlocking uses the key up"])
    assert divergences_with_kept_rules(make(DOOR_KEY)) == (1, [])


@pytest.mark.parametrize("seed", range(3))
def test_a_key_that_breaks_unseen_in_a_full_view_is_found_to_be_gone(seed):
    episode = Episode(FullyObsWrapper(make("MiniGrid-UnlockPickup-v0", "fragile-key")), seed=seed)
    assert episode.won and episode.divergences[-1].detail.endswith("key is no longer in hand")


def test_a_long_stride_once_learned_does_not_carry_the_agent_into_lava():
    episode = Episode(LongStride(from_picture("######## #>....~# #......# #.....G# ########")))
    assert episode.won and "a step covers 2 cells" in episode.last.reason


@pytest.mark.parametrize("seed", range(8))
def test_minigrids_own_stochastic_wrapper_is_survived(seed):
    assert Episode(StochasticActionWrapper(make(DOOR_KEY), prob=0.7), seed=seed).won


def test_a_destroyed_target_is_named():
    env, agent = from_picture("##### #>b.# #####", "pick up the box"), Agent()
    agent.act(env.reset(seed=0)[0])
    observation = env.step(TOGGLE)[0]
    for _ in range(40):
        decision = agent.act(observation)
        if decision.action is None:
            break
        observation = env.step(decision.action)[0]
    assert "the purple box was destroyed" in decision.reason


ROOMS = "############# #>..o.#.....# #.k...D..b.G# #.....#.....# #############"


def displaced_to(position, heading):
    env, agent = from_picture(ROOMS), Agent()
    observation, _ = env.reset(seed=0)
    agent.act(observation)
    before = agent.belief.chart.tiles
    env.agent_pos, env.agent_dir = position, heading
    return env, agent, agent.act(env.gen_obs(), executed_action=6), before


def test_a_displaced_agent_finds_the_pose_that_the_view_fits():
    _, agent, decision, _ = displaced_to((1, 3), 0)
    assert [found.kind for found in decision.divergences] == [DivergenceKind.POSE_SLIP]
    assert (agent.belief.pose, agent.belief.shelved) == ((0, 2, 0), None)


def test_a_view_that_fits_nowhere_stays_out_of_the_map_until_it_is_settled():
    env, agent, decision, before = displaced_to((8, 1), 2)
    assert (agent.belief.shelved.tiles == before).all()
    env.grid.set(11, 2, None)
    for _ in range(60):
        decision = agent.act(env.step(decision.action)[0])
        if agent.belief.shelved is None:
            break
    assert agent.belief.pose == (env.agent_pos[0] - 1, env.agent_pos[1] - 1, env.agent_dir)


def test_a_forgotten_reset_is_never_merged_silently():
    env, agent = make("BabyAI-GoToObjMaze-v0"), Agent()
    for seed in range(10):
        Episode(env, agent, seed)
        assert agent.act(env.reset(seed=seed + 100)[0]).divergences


def test_a_goal_moved_to_ground_already_seen_is_looked_for_again():
    env, agent = from_picture("############ #>.........# #..........# #.........G# ############"), Agent()
    observation, ended = env.reset(seed=0)[0], False
    while not ended:
        action = agent.act(observation).action
        if env.agent_pos[0] == 6 and action == FORWARD and (goal := env.grid.get(10, 3)):
            env.grid.set(10, 3, None)
            env.grid.set(1, 3, goal)
        observation, reward, ended, _, _ = env.step(action)
    assert reward > 0 and tuple(env.agent_pos) == (1, 3)
