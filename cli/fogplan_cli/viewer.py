"""The live view of `fogplan run`."""

import time

from rich.console import Console
from rich.live import Live

from fogplan import Agent, Decision
from fogplan_lab.episode import Keeper, Outcome, Step, ending_of, run_episode
from fogplan_lab.referee import Referee
from fogplan_lab.rendering.scene import Scene, SceneBuilder
from fogplan_lab.rendering.terminal import draw_in_terminal
from fogplan_lab.shocks.base import Env

_STILLS = 0, 8, 32, 128
_USUAL_WIDTH = 25


class Viewer:
    """Shows each step for `delay` seconds, unless that is None. A pipe gets a few stills instead."""

    def __init__(
        self, env: Env, agent: Agent, delay: float | None, on_stderr: bool, keep_scenes: bool
    ) -> None:
        self._env = env
        self._agent, self._delay, self._keep_scenes = agent, delay, keep_scenes
        self._console = Console(stderr=on_stderr)
        if not self._console.is_terminal:
            self._console.width = 4 * getattr(env.unwrapped, "width", _USUAL_WIDTH) + 80
        self.scenes: list[Scene] = []

    def play(self, seed: int, noise: float, referee: Referee, keep: Keeper | None = None) -> Outcome:
        self._builder = SceneBuilder(self._env.unwrapped)
        self._live = Live(console=self._console, auto_refresh=False)
        try:
            return run_episode(self._env, self._agent, seed, noise, self._watch, referee, self._end, keep)
        finally:
            self._live.stop()
            if self._delay is not None:
                self._console.line()

    def _end(self, last: Step) -> None:
        ending = f"{ending_of(last, self._agent).summary}, reward {last.reward:.2f}"
        self._show(self._builder.last_scene(self._agent, last.next_observation, last.action, ending))

    def _watch(self, decision: Decision) -> None:
        belief = self._agent.belief
        assert belief is not None
        self._show(self._builder.scene(belief, decision), still=belief.step in _STILLS)

    def _show(self, scene: Scene, still: bool = False) -> None:
        if self._keep_scenes:
            self.scenes.append(scene)
        if self._delay is None:
            return
        self._live.start()
        self._live.update(draw_in_terminal(scene), refresh=True)
        if self._console.is_terminal:
            time.sleep(self._delay)
        elif still:
            self._console.print(self._live.renderable)
