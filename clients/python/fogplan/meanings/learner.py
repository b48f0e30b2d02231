"""Learns under each mission separately, and then derives the shared rules and the missions' meanings."""

from collections import defaultdict
from collections.abc import Mapping
from copy import copy
from typing import Any, NamedTuple

from fogplan.agent import Agent
from fogplan.last_step import is_fatal
from fogplan.meanings.clauses import PICK_UP, STEP_ON, TOGGLE_IT, SimpleClause, clauses_met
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

_UNDERSTOOD = ""  # the one key for all missions that already compile
_VERBS_OF_EVENTS = {"enter": STEP_ON, "lift": PICK_UP, "toggle": TOGGLE_IT}


class Findings(NamedTuple):
    """The result of learning."""

    world: World
    agent: Agent  # its belief has the evidence for the world's learned rules
    meanings: dict[str, str | None]  # of each mission that changes and was not understood; None if not found


class _Episode(NamedTuple):
    mission: str
    observations: list[Any]  # as the planner gets them
    steps: list[tuple[int, float]]  # each action, with its reward
    won: bool | None = None


class MissionLearner:
    """Records the episodes of `agent`, which must reset with `keep_rules` just after each `begin`.

    What wins and what loses depends on the mission. So each mission that does not compile has its own belief,
    with its own learned rules, and `begin` gives the agent that belief.
    """

    def __init__(self, agent: Agent) -> None:
        self._agent, self._declared = agent, agent.world
        self._episodes: list[_Episode] = []
        self._texts: set[str] = set()
        # By mission, the last belief and the rules that it confirmed.
        self._learned: dict[str, tuple[Belief, tuple[Row, ...]]] = {}

    def begin(self, obs: Any) -> None:
        seen = self._copy(obs)
        text = "" if seen["mission"] is None else read_mission(seen["mission"])
        mission = _UNDERSTOOD if _is_understood(text, self._declared) else mission_text(text)
        self._texts.add(mission or text)
        if self._episodes and (last := self._episodes[-1].mission) != mission:
            is_known = mission in self._learned
            self._agent.belief = self._learned[mission][0] if is_known else _blank(self._learned[last][0])
        self._episodes.append(_Episode(mission, [seen], []))

    def step(self, action: int, obs: Any, reward: float) -> None:
        self._episodes[-1].observations.append(self._copy(obs))
        self._episodes[-1].steps.append((action, reward))

    def end(self, won: bool | None) -> None:
        self._episodes[-1] = self._episodes[-1]._replace(won=won)
        if belief := self._agent.belief:
            self._learned[self._episodes[-1].mission] = belief, self._agent.learned_rules

    def findings(self) -> Findings:
        """The agent's own world if its mission never changed, or was always understood.

        Otherwise a second agent replays all the episodes as if each had been truncated, so it learns only
        rules that hold under every mission. A fatal event is added if no step survived it. The missions'
        meanings become the world's `words`.
        """
        missions = sorted(self._learned.keys() - {_UNDERSTOOD})
        if not missions or len(self._texts) == 1:
            return Findings(self._agent.world, self._agent, {})
        declared = self._agent.world.declared
        unlearned = {key: getattr(self._declared.declared, key) for key in ("goal", "tiles", "rules")}
        replayer = Agent(
            world=World.of(declared._replace(**unlearned)), mission="", experiment=True, node_budget=1
        )
        spaces, survived = defaultdict[str, VersionSpace](VersionSpace), set[SimpleClause]()
        for episode in self._episodes:
            *earlier, last = _replay(replayer, episode)
            for clauses in earlier:
                spaces[episode.mission].add(clauses, False)
            if episode.won is not None:
                spaces[episode.mission].add(last, episode.won)
            survived.update(*earlier, last if episode.won else ())
        world = replayer.world
        fatal = {row: None for _, rows in self._learned.values() for row in rows if is_fatal(row)}
        world = world.with_rows(row for row in fatal if _is_never_survived(row, survived, world))
        meanings = {mission: self._meaning(mission, spaces[mission], world) for mission in missions}
        words = dict(declared.words) | {mission: each for mission, each in meanings.items() if each}
        if len(words) > MAX_RULES:
            raise InvalidInput("env", f"it has over {MAX_RULES} missions; write `words` for their parts")
        return Findings(world.with_rows((), words=tuple(sorted(words.items()))), replayer, meanings)

    def _meaning(self, mission: str, space: VersionSpace, world: World) -> str | None:
        """One clause, or else the goal that the monitor has learned, such as "pick up all the keys"."""
        if len(mission) > MAX_MISSION_LENGTH or not any(map(str.isalnum, mission)):
            return None  # it cannot be a key of `words`
        texts = *space.clauses(), self._learned[mission][0].ledger.model.goal
        return next((text for text in texts if _is_understood(text, world)), None)

    def _copy(self, obs: Any) -> dict[str, Any]:
        """A copy of the fields that the planner reads, since the environment may change them in place."""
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
    """The belief for a new mission. Of what was learned, it keeps only what concerns the actions."""
    model = belief.ledger.model
    kept = LearnedModel(actions=model.actions, confusions=model.confusions, noisy=model.noisy)
    return belief._replace(ledger=Ledger(model=kept), tests=())


def _replay(replayer: Agent, episode: _Episode) -> list[list[SimpleClause]]:
    """Feed an episode to an agent, as if it had been truncated. Returns the clauses that each step met."""
    replayer.reset(keep_rules=True)
    replayer.act(episode.observations[0])
    clauses, before = [], replayer.belief
    for (action, reward), obs in zip(episode.steps, episode.observations[1:], strict=True):
        if obs is episode.observations[-1]:
            replayer.end_episode(obs, reward, False, action, success=False)
        else:
            replayer.act(obs, action, reward=reward)
        after = replayer.belief
        assert before and after
        clauses.append(clauses_met(before, action, after))
        before = after
    return clauses


def _is_never_survived(row: Row, survived: set[SimpleClause], world: World) -> bool:
    """Whether no step, under any mission, survived the event that a row calls fatal."""
    verb = _VERBS_OF_EVENTS.get(row.on if isinstance(row, Rule) else "enter")
    tiles = world.names.read(row.tile)
    return bool(verb) and not any(
        clause.verb == verb and is_of_class(clause.things[0], tiles) for clause in survived
    )
