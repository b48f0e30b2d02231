"""The dynamic test levels, each under its file of the gallery."""

import pytest
from minigrid.wrappers import FullyObsWrapper

from fogplan import Agent, World
from fogplan_lab.dynamics import FEATURES, level
from manual import ROOT
from playing import Episode

# Chance can kill even the best policy in these.
RISKY = ("cliff", "bridge", "noise", "chaser", "wanderer")


def gallery_file(feature):
    return ROOT / f"examples/worlds/{feature}.toml"


@pytest.mark.parametrize("feature", FEATURES)
def test_the_gallery_has_the_true_description_in_at_most_12_lines(feature):
    assert World.load(gallery_file(feature)) == level(feature).truth
    assert len(gallery_file(feature).read_text().splitlines()) <= 12


@pytest.mark.parametrize("view", [lambda env: env, FullyObsWrapper], ids=["partial", "full"])
@pytest.mark.parametrize("feature", FEATURES)
def test_the_level_is_won_and_no_rule_is_corrected(feature, view):
    env, agent, lost = view(level(feature)), Agent(world=gallery_file(feature)), {}
    for seed in range(10):
        episode = Episode(env, agent, seed)
        assert not agent.belief.ledger.rules, f"seed {seed}"
        if not env.unwrapped.won:
            lost[seed] = episode.last.reason
    assert len(lost) <= 2 * (feature in RISKY), lost


@pytest.mark.parametrize(("feature", "prize"), [("prizes", "gem"), ("crumbling", "gem"), ("prey", "hare")])
def test_what_pays_for_its_detour_is_collected(feature, prize):
    env, agent = level(feature, size=8), Agent(world=gallery_file(feature))
    for seed in range(5):
        Episode(FullyObsWrapper(env), agent, seed)
        assert prize not in map(env.kind_at, env.columns()), f"seed {seed}"


def test_a_plank_is_not_crossed_without_another_to_return_by():
    env = level("crumbling", count=1)
    for seed in range(5):
        Episode(FullyObsWrapper(env), Agent(world=env.truth), seed)
        assert env.won and "gem" in map(env.kind_at, env.columns())


@pytest.mark.parametrize("feature", FEATURES)
def test_a_seed_fixes_a_random_layout_of_the_given_size(feature):
    env = FullyObsWrapper(level(feature, size=14, count=3))
    first, *others = (env.reset(seed=seed)[0] for seed in range(8))
    assert first in env.observation_space and first["image"].shape == (14, 14, 3)
    assert (env.reset(seed=0)[0]["image"] == first["image"]).all()
    assert any((other["image"] != first["image"]).any() for other in others)


@pytest.mark.parametrize(
    "arguments",
    [{"feature": "ice"}, {"size": 7}, {"count": 0}, {"count": 100}, {"feature": "battery", "size": 40}],
)
def test_arguments_that_do_not_fit_are_refused(arguments):
    with pytest.raises(ValueError, match=r"count|not one of"):
        level(**arguments).reset(seed=0)
