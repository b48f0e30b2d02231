"""Keeps apart what an experimenting agent learns under different missions, and joins it at the end."""

from collections import defaultdict
from collections.abc import Mapping
from copy import copy
from typing import Any, NamedTuple

from fogplan.agent import Agent
from fogplan.last_step import is_fatal
from fogplan.meanings.deeds import PICK_UP, STEP_ON, TOGGLE_IT, Deed, deeds_of
from fogplan.meanings.elimination import VersionSpace
from fogplan.observations import read_mission
from fogplan_core.belief import Belief
from fogplan_core.belief.ledger import LearnedModel, Ledger
from fogplan_core.errors import InvalidInput
from fogplan_core.limits import MAX_MISSION_LENGTH, MAX_RULES
from fogplan_core.observation import Observation
from fogplan_core.world.legend import is_of_class
from fogplan_core.world.model import World
from fogplan_core.world.names import mission_text
from fogplan_core.world.rows import Row, Rule

_UNDERSTOOD = ""  # in place of any mission that needs no meaning
_VERBS_OF_EVENTS = {"enter": STEP_ON, "lift": PICK_UP, "toggle": TOGGLE_IT}


class Findings(NamedTuple):
    world: World
    agent: Agent  # its belief has the evidence for the world's learned rules
    meanings: dict[str, str | None]  # of each mission that changes and was not understood; None if not found


class _Episode(NamedTuple):
    mission: str
    observations: list[Any]  # as the planner gets them
    steps: list[tuple[int, float]]  # each action, with its reward
    won: bool | None = None


class MissionLearner:
    """Follows the episodes of `agent`, which must reset with `keep_rules` just after each `begin`.

    What wins and what loses depends on the mission, so the agent has separate lessons for each one that it
    does not understand.
    """

    def __init__(self, agent: Agent) -> None:
        self._agent, self._declared = agent, agent.world
        self._episodes: list[_Episode] = []
        self._texts: set[str] = set()
        # By mission, the last belief and the rules that it confirmed.
        self._lessons: dict[str, tuple[Belief, tuple[Row, ...]]] = {}

    def begin(self, obs: Any) -> None:
        seen = self._copy(obs)
        text = "" if seen["mission"] is None else read_mission(seen["mission"])
        mission = _UNDERSTOOD if _is_understood(text, self._declared) else mission_text(text)
        self._texts.add(mission or text)
        if self._episodes and (last := self._episodes[-1].mission) != mission:
            is_known = mission in self._lessons
            self._agent.belief = self._lessons[mission][0] if is_known else _blank(self._lessons[last][0])
        self._episodes.append(_Episode(mission, [seen], []))

    def step(self, action: int, obs: Any, reward: float) -> None:
        self._episodes[-1].observations.append(self._copy(obs))
        self._episodes[-1].steps.append((action, reward))

    def end(self, won: bool | None) -> None:
        self._episodes[-1] = self._episodes[-1]._replace(won=won)
        if belief := self._agent.belief:
            self._lessons[self._episodes[-1].mission] = belief, self._agent.learned_rules

    def findings(self) -> Findings:
        """The agent's own world if its mission never changed, or was always understood.

        Otherwise a second agent watches all the episodes and is told of no ending, so its rules hold under
        every mission. The missions' meanings become the world's `words`.
        """
        missions = sorted(self._lessons.keys() - {_UNDERSTOOD})
        if not missions or len(self._texts) == 1:
            return Findings(self._agent.world, self._agent, {})
        declared = self._agent.world.declared
        unlearned = {key: getattr(self._declared.declared, key) for key in ("goal", "tiles", "rules")}
        watcher = Agent(
            world=World.of(declared._replace(**unlearned)), mission="", experiment=True, node_budget=1
        )
        spaces, survived = defaultdict[str, VersionSpace](VersionSpace), set[Deed]()
        for episode in self._episodes:
            *earlier, last = _watch(watcher, episode)
            for deeds in earlier:
                spaces[episode.mission].add(deeds, False)
            if episode.won is not None:
                spaces[episode.mission].add(last, episode.won)
            survived.update(*earlier, last if episode.won else ())
        world = watcher.world
        fatal = {row: None for _, rows in self._lessons.values() for row in rows if is_fatal(row)}
        world = world.with_rows(row for row in fatal if _is_never_survived(row, survived, world))
        meanings = {mission: self._meaning(mission, spaces[mission], world) for mission in missions}
        words = dict(declared.words) | {mission: each for mission, each in meanings.items() if each}
        if len(words) > MAX_RULES:
            raise InvalidInput("env", f"it has over {MAX_RULES} missions; write `words` for their parts")
        return Findings(world.with_rows((), words=tuple(sorted(words.items()))), watcher, meanings)

    def _meaning(self, mission: str, space: VersionSpace, world: World) -> str | None:
        """One clause, or else the goal that the monitor has learned, such as "pick up all the keys"."""
        if len(mission) > MAX_MISSION_LENGTH or not any(map(str.isalnum, mission)):
            return None  # it cannot be a key of `words`
        texts = *space.clauses(), self._lessons[mission][0].ledger.model.goal
        return next((text for text in texts if _is_understood(text, world)), None)

    def _copy(self, obs: Any) -> dict[str, Any]:
        """What the planner reads of an observation, which the environment may yet change in place."""
        seen = self._agent.observe(obs)
        fields = seen if isinstance(seen, Mapping) else {"image": seen}
        return {name: copy(fields.get(name)) for name in Observation._fields}


def _is_understood(text: str, world: World) -> bool:
    # Imported here, so that a remote agent loads the grammar only if it must.
    from fogplan_planner.mission import compile_mission

    try:
        return bool(compile_mission(text, world).stages)
    except InvalidInput:
        return False


def _blank(belief: Belief) -> Belief:
    """The belief without what may depend on its mission. Only the action numbering is left."""
    model = belief.ledger.model
    kept = LearnedModel(actions=model.actions, confusions=model.confusions, noisy=model.noisy)
    return belief._replace(ledger=Ledger(model=kept), tests=())


def _watch(watcher: Agent, episode: _Episode) -> list[list[Deed]]:
    """Show an episode to an agent, as if it had been cut short. Returns the deeds of each step."""
    watcher.reset(keep_rules=True)
    watcher.act(episode.observations[0])
    deeds, before = [], watcher.belief
    for (action, reward), obs in zip(episode.steps, episode.observations[1:], strict=True):
        if obs is episode.observations[-1]:
            watcher.end_episode(obs, reward, False, action, success=False)
        else:
            watcher.act(obs, action, reward=reward)
        after = watcher.belief
        assert before and after
        deeds.append(deeds_of(before, action, after))
        before = after
    return deeds


def _is_never_survived(row: Row, survived: set[Deed], world: World) -> bool:
    """Whether what a row says is fatal has been so under every mission."""
    verb, tiles = (
        _VERBS_OF_EVENTS.get(row.on if isinstance(row, Rule) else "enter"),
        world.names.read(row.tile),
    )
    return bool(verb) and not any(
        deed.verb == verb and is_of_class(deed.things[0], tiles) for deed in survived
    )
