"""Records the steps of one episode."""

from typing import Any

import numpy as np

from fogplan.ending import UNFINISHED, Ending
from fogplan.trace import format
from fogplan.trace.episode import Episode
from fogplan.trace.frames import FrameBuilder
from fogplan_core.belief.drawing import planned_cells
from fogplan_core.belief.value import compiled_world_of
from fogplan_core.planning import Ranked, Response
from fogplan_core.ports import HEADING, X, Y
from fogplan_core.prediction import Prediction


class EpisodeRecording:
    """Call `decided` and then `acted` for each step, and `ended` after the last.

    Observations are given as `Agent.observe` returns them. `env` is read only for its name and its true
    state, and may be None. `seed` is a label.
    """

    def __init__(self, env: Any = None, seed: int | None = None) -> None:
        self._env = env
        self._start = format.Start(env=getattr(getattr(env, "spec", None), "id", ""), seed=seed)
        self._lines: list[str] = []
        self._last: format.Step | None = None  # not yet in `_lines`, since its reward and ending come later
        self._last_written: dict[str, object] = {}
        self._end = _end_of(UNFINISHED, None, None)

    def decided(self, obs: Any, response: Response) -> None:
        """Record an observation with the agent's answer. The environment must not have stepped since."""
        (decision, belief), last = response, self._last
        if last is None:
            self._frames = FrameBuilder(self._env, belief)
        else:
            self._lines.append(last.to_line())
        compiled_world, has_new_plan = compiled_world_of(belief), decision.replanned or last is None
        self._last = format.Step(
            trace_format=format.FORMAT,
            step=len(self._lines),
            action=decision.action,
            advised=decision.action,
            reason=decision.reason,
            reward=None,
            plan=list(decision.plan),
            abstention=decision.abstention.name.lower() if decision.abstention else "",
            replan=decision.cause.name.lower() if decision.cause else "",
            path=planned_cells(belief, compiled_world) if has_new_plan else None,
            candidates=_candidates_of(decision.ranked) if decision.ranked else [],
            prediction=_forecasts_of(decision.prediction) if decision.prediction else [],
            costs=None if decision.costs is None else list(decision.costs),
            returns=None if decision.returns is None else list(decision.returns),
            mission=self._if_changed("mission", belief.mission or belief.world.parts.goal),
            actions=self._if_changed("actions", list(compiled_world.actions)),
            start=None if last else self._start,
            **dict(self._frames.frame(obs, response, last.action if last else None)),
        )

    def acted(self, action: int | None, reward: float | None) -> None:
        """Record the last decision's result. An `action` of None is the advised one."""
        if last := self._last:
            ran = last.advised if action is None else action
            self._last = last.model_copy(update={"action": ran, "reward": reward})

    def ended(self, ending: Ending, won: bool | None, obs: Any = None, final: Response | None = None) -> None:
        """Record the ending. `final` is what the agent makes of the last observation, if there is one."""
        if last := self._last:
            self._end = _end_of(ending, won, self._frames.frame(obs, final, last.action) if final else None)

    def episode(self) -> Episode | None:
        """What has been recorded so far; None before the first step."""
        if self._last is None:
            return None
        last = self._last.model_copy(update={"end": self._end}).to_line()
        return Episode(self._end.won, self._end.summary, (*self._lines, last))

    def _if_changed(self, name: str, value: Any) -> Any:
        is_same = self._last_written.get(name) == value
        self._last_written[name] = value
        return None if is_same else value


def _end_of(ending: Ending, won: bool | None, frame: format.Frame | None) -> format.End:
    return format.End(**ending._asdict(), won=won, frame=frame)


def _candidates_of(ranked: Ranked) -> list[format.Candidate]:
    """Best first."""
    poses, scores = ranked.candidates[:, [X, Y, HEADING]].tolist(), ranked.scores.tolist()
    return [
        format.Candidate(pose=tuple(poses[index]), score=round(scores[index], 3))
        for index in np.argsort(-ranked.scores, kind="stable")
    ]


def _forecasts_of(prediction: Prediction) -> list[format.Forecast]:
    """Each cell for which the ranker predicts some chance of a wall, a door or the target."""
    walls, doors, wanted = planes = np.array([prediction.walls, prediction.doors, prediction.wanted], float)
    return [
        (
            i + prediction.left,
            j + prediction.top,
            round(walls.item(i, j), 2),
            round(doors.item(i, j), 2),
            round(wanted.item(i, j), 4),
        )
        for i, j in np.argwhere(planes.any(axis=0)).tolist()
    ]
