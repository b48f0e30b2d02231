"""The live view of `fogplan run`."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.live import Live

from fogplan import Agent
from fogplan_core.planning import Decision
from fogplan_lab.episode import Watcher
from fogplan_lab.scene import Scene, SceneBuilder
from fogplan_lab.shocks.base import Env
from fogplan_lab.terminal import draw_in_terminal


class Viewer:
    """Shows each step for `delay` seconds, unless that is None. A pipe gets a few stills instead."""

    def __init__(
        self, env: Env, agent: Agent, delay: float | None, on_stderr: bool, keep_scenes: bool
    ) -> None:
        self._env, self._agent, self._delay, self._keep_scenes = env, agent, delay, keep_scenes
        self._console = Console(stderr=on_stderr)
        if not self._console.is_terminal:
            self._console.width = 4 * env.get_wrapper_attr("width") + 80
        self.scenes: list[Scene] = []

    @contextmanager
    def episode(self) -> Iterator[Watcher | None]:
        if self._delay is None and not self._keep_scenes:
            yield None
            return
        builder = SceneBuilder(self._env.unwrapped)
        live = Live(console=self._console, auto_refresh=False)

        def watch(decision: Decision) -> None:
            belief = self._agent.belief
            assert belief is not None
            scene = builder.scene(belief, decision)
            if self._keep_scenes:
                self.scenes.append(scene)
            if self._delay is None:
                return
            live.start()
            live.update(draw_in_terminal(scene), refresh=True)
            if self._console.is_terminal:
                time.sleep(self._delay)
            elif belief.step in (0, 8, 32, 128):
                self._console.print(live.renderable)

        try:
            yield watch
        finally:
            live.stop()
            if self._delay is not None:
                self._console.line()
