"""Levels whose rewards differ from MiniGrid's, and success tests for them."""

import gymnasium as gym
from minigrid.core.world_object import Floor
from minigrid.wrappers import ActionBonus

import fogplan_lab.mechanics  # noqa: F401 (registers them)
from fogplan_lab.worlds import from_picture

ROOM = "####### #>....# #.....# #....G# #######"


class Repaid(gym.Wrapper):
    """`pay(env, reward, terminated)` gives each step's reward, and `tell` any keys to add to `info`."""

    def __init__(self, env, pay, tell=None):
        super().__init__(env)
        self.pay, self.tell = pay, tell

    def step(self, action):
        obs, reward, terminated, truncated, info = self.env.step(action)
        info = info | (self.tell(reward) if self.tell else {})
        return obs, self.pay(self.unwrapped, reward, terminated), terminated, truncated, info


class Affine(gym.Env):
    """A registered level, with each reward scaled and then shifted."""

    def __init__(self, level, scale=1, shift=0):
        self.level, self.scale, self.shift = gym.make(level, max_steps=40), scale, shift
        self.observation_space, self.action_space = self.level.observation_space, self.level.action_space

    def reset(self, *, seed=None, options=None):
        return self.level.reset(seed=seed, options=options)

    def step(self, action):
        obs, reward, *rest = self.level.step(action)
        return obs, reward * self.scale + self.shift, *rest


class Fork(gym.Wrapper):
    """Two goal squares. The upper one pays 1 on even seeds, the lower one on odd seeds."""

    def __init__(self, wrong=-1):
        super().__init__(from_picture("###### ####G# #>...# ####.# ####G# ######"))
        self.wrong = wrong

    def reset(self, *, seed=None, options=None):
        self.up = not (seed or 0) % 2
        return self.env.reset(seed=seed, options=options)

    def step(self, action):
        obs, _, terminated, truncated, info = self.env.step(action)
        is_right = (self.unwrapped.agent_pos[1] == 1) == self.up
        return obs, terminated * (1 if is_right else self.wrong), terminated, truncated, info


class Pits(gym.Wrapper):
    """Red floor ends the episode unrewarded."""

    def __init__(self, mission):
        super().__init__(from_picture("######## #>.x..G# #......# ########", legend={"x": "red floor"}))
        self.mission = mission

    def reset(self, *, seed=None, options=None):
        obs, info = self.env.reset(seed=seed, options=options)
        return obs | {"mission": self.mission}, info

    def step(self, action):
        obs, reward, terminated, truncated, info = self.env.step(action)
        under = self.unwrapped.grid.get(*self.unwrapped.agent_pos)
        return (
            obs | {"mission": self.mission},
            reward,
            terminated or isinstance(under, Floor),
            truncated,
            info,
        )


class Endless(gym.Wrapper):
    """Pays 1 for each step that ends beside the ball, and ends only at its time limit."""

    def __init__(self):
        super().__init__(from_picture("###### #>..o# ######", "go to the ball", max_steps=8))

    def step(self, action):
        obs, _, _, truncated, info = self.env.step(action)
        return obs, float(self.unwrapped.agent_pos[0] == 3), False, truncated, info


def flat(env, pay=-1.0, tell=None):
    return Repaid(env, lambda *_: pay, tell)


def flat_gem():
    """Every step costs the same and the mission says nothing, so only the environment knows a win."""
    return flat(gym.make("Fogplan-Mechanics-v0", mechanics="gem"))


def ends_beside_the_ball(env, obs, reward, terminated, truncated, info):
    return env.unwrapped.agent_pos[0] == 3


def holds_the_gem(env, obs, reward, terminated, truncated, info):
    return terminated and env.unwrapped.carrying is not None and env.unwrapped.carrying.type == "gem"


def never(*_):
    return False


def _register(name, make):
    gym.register(f"Rewards-{name}-v0", make, disable_env_checker=True, order_enforce=False)


_register("Affine", Affine)
_register("Fork", lambda wrong=-1: Fork(wrong))
_register("Endless", lambda: Endless())
_register("Penalty", lambda: flat(from_picture(ROOM)))
_register(
    "Denied", lambda key: Repaid(from_picture(ROOM), lambda _, reward, __: reward, lambda _: {key: False})
)
_register("Flat", lambda level: flat(gym.make(level)))
_register("UntilTheEnd", lambda level: Repaid(gym.make(level), lambda _, __, ended: ended - 1))
_register("BonusPits", lambda: ActionBonus(Pits("get to the goal")))
_register("FlatGem", flat_gem)
_register("Walled", lambda: from_picture("###### #>.#G# ######"))
