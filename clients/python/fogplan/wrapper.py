"""The expert as a Gymnasium wrapper."""

from collections.abc import Callable, Mapping
from typing import Any

import gymnasium as gym
from minigrid.envs.babyai.core.verifier import use_done_actions
from minigrid.wrappers import FullyObsWrapper, ViewSizeWrapper

from fogplan.agent import Agent
from fogplan.specs import from_json, to_json
from fogplan.success import SuccessTest, load_test, run_test
from fogplan_core.errors import InvalidInput
from fogplan_core.planning import Decision

NO_ADVICE = -1
_STALE_ADVICE = (
    "-1 is not the advice on this observation. Under stable-baselines3, make ExpertWrapper the outermost "
    "wrapper of each environment, or take an episode's first label from the VecEnv's `reset_infos`"
)


class ExpertWrapper(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Puts the advice on each observation in `info["expert_action"]`, whatever actions are then taken.

    It is -1 on an abstention and on an episode's last observation. Stepping with an abstention's -1 takes
    the world's most harmless action. `options` are those of `Agent`, or with `connect` of `Agent.connect`.
    With `keep_rules`, what the agent learns, from rewards and deaths too, carries over between episodes.
    `success` is then the user's own test of whether an episode was won.
    """

    def __init__(
        self,
        env: gym.Env[Any, Any],
        connect: str | None = None,
        keep_rules: bool = False,
        *,
        success: SuccessTest | str | None = None,
        **options: Any,
    ) -> None:
        recorded = to_json({"connect": connect, "keep_rules": keep_rules, "success": success, **options})
        gym.utils.RecordConstructorArgs.__init__(self, _disable_deepcopy=True, **recorded)
        options = from_json(options)
        gym.Wrapper.__init__(self, env)
        self._success = load_test(success)
        options.setdefault("done_actions", bool(use_done_actions))
        self.expert = Agent.connect(connect, **options) if connect else Agent(**options)
        self.decision: Decision | None = None  # on the latest observation, unless that ended its episode
        self.observations_seen = 0
        self._info: dict[str, Any] = {}  # what the latest step returned
        own = self.expert.world.declared
        # An `observe` function, or a world's own encoding, is written for the observation as it arrives.
        as_given = options.get("observe") or own.encoding is not None or own.base != "minigrid"
        self._keep_rules, self._view_transforms = keep_rules, None if as_given else _view_transforms(env)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        observation, info = self.env.reset(seed=seed, options=options)
        if seed is not None:
            self.expert.reseed(seed)
        advice, last, self._info = self._advise(self._begin(observation)), self._info, {}
        # A stable-baselines3 VecEnv adds this key to the last step's info, resets, and then returns that
        # info with the new episode's first observation. So that info must carry this advice.
        if "terminal_observation" in last:
            last.update(advice)
        return observation, info | advice

    def step(self, action: Any) -> Any:
        if action == NO_ADVICE and self.decision:
            if self.decision.action is not None:
                raise InvalidInput("action", _STALE_ADVICE)
            action = self.decision.idle_action
        observation, reward, terminated, truncated, info = result = self.env.step(action)
        if terminated or truncated:
            if self._keep_rules and self.decision:
                won, seen = run_test(self._success, self.env, result), self._symbolic_observation(observation)
                self.expert.end_episode(seen, float(reward), terminated, int(action), success=won, info=info)
            decision = None
        elif self.decision is None:  # a wrapper beneath has reset by itself
            decision = self._begin(observation)
        else:
            decision = self.expert.act(
                self._symbolic_observation(observation), int(action), reward=float(reward)
            )
        self._info = info | self._advise(decision)
        return observation, reward, terminated, truncated, self._info

    def close(self) -> None:
        self.expert.close()
        self.env.close()

    def _begin(self, observation: Any) -> Decision:
        self.expert.reset(keep_rules=self._keep_rules)
        return self.expert.act(self._symbolic_observation(observation), reward=0)

    def _advise(self, decision: Decision | None) -> dict[str, Any]:
        self.decision = decision
        self.observations_seen += 1
        return {
            "expert_action": NO_ADVICE if decision is None or decision.action is None else decision.action
        }

    def _symbolic_observation(self, observation: Any) -> Any:
        """The observation as MiniGrid's symbolic image, with the same field of view as the learner's."""
        if self._view_transforms is None:
            return observation
        symbolic = self.unwrapped.gen_obs()  # type: ignore[attr-defined]
        for view in self._view_transforms:
            symbolic = view(symbolic)
        has_counters = isinstance(observation, Mapping) and "counters" in observation
        return symbolic | {"counters": observation["counters"]} if has_counters else symbolic


def _view_transforms(env: gym.Env[Any, Any]) -> list[Callable[[Any], Any]] | None:
    """The transforms of `env`'s field-of-view wrappers, in order. None if its observations need none."""
    layers = []
    while isinstance(env, gym.Wrapper):
        layers.append(env)
        env = env.env
    changed = any(
        isinstance(each, gym.ObservationWrapper) or each.observation_space is not env.observation_space
        for each in layers
    )
    if not (changed and hasattr(env, "gen_obs")):
        return None
    return [
        each.observation for each in reversed(layers) if isinstance(each, FullyObsWrapper | ViewSizeWrapper)
    ]
