"""The learner of whole episodes: it keeps their records, and gives the world that they show."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from fogplan.learning.determinising import determinised, winning_actions
from fogplan.learning.evidence import Evidence
from fogplan.learning.fitting import Fitter, Model
from fogplan.learning.outcomes import ending_examples
from fogplan.learning.recording import Episode
from fogplan.learning.replay import Tracker, is_understood
from fogplan.learning.report import LearnedWorld, build_report
from fogplan.learning.worlds import Description, is_established, rows_for_tracking, world_with
from fogplan.meanings.elimination import VersionSpace
from fogplan.options import has_own_objective
from fogplan.rewards import RewardHistory
from fogplan_core.belief.examples import NO_EFFECT
from fogplan_core.errors import InvalidInput
from fogplan_core.limits import MAX_MISSION_LENGTH, MAX_RULES
from fogplan_core.world.actions import PRIMITIVE_NAMES
from fogplan_core.world.model import World
from fogplan_core.world.names import mission_text
from fogplan_core.world.rows import Row
from fogplan_core.world.tiles import KIND_NAMES, Tile
from fogplan_monitor.learn.declared import declared_traits
from fogplan_monitor.learn.induction import Finding
from fogplan_monitor.learn.numbering import Numbering, fit_numbering
from fogplan_monitor.learn.rows import goal_of

_MOST_READINGS = 3  # of all the episodes for one fit, since each may change what the actions are read as
_HELD_OUT = 0.2  # the share of the episodes, for the report


class WorldLearner:
    """Learns from the episodes that it is given. `fit` brings its model up to date with them."""

    def __init__(self, world: World, action_count: int, mission: str | None) -> None:
        self._has_declared_actions, self._mission = bool(world.declared.actions), mission
        self._given_encoding = world.parts.encoding
        self._has_preset_action_count = action_count == len(world.parts.actions)
        actions = (world.parts.actions + ("nothing",) * action_count)[:action_count]
        self.begin(world if actions == world.parts.actions else world.with_rows((), actions=actions))

    def begin(self, base: World) -> None:
        """Forget all the episodes, and learn what a world lacks."""
        self.base, self.numbering = base, Numbering(base.parts.actions, frozenset())
        self.episodes: list[Episode] = []
        self.model: Model | None = None
        self._tracker_rows: list[Row] = []
        self._withdrawn: set[Row] = set()
        self._begin_reading()

    @property
    def reward_history(self) -> RewardHistory:
        """The statistics of the rewards in all the episodes, as of the last fit."""
        return self.model.rewards if self.model else RewardHistory()

    def add(self, episode: Episode) -> None:
        self.episodes += [episode] * bool(episode.steps)

    def fit(self, presumes_losses: bool = True) -> Model:
        for reading in range(1, _MOST_READINGS + 1):
            for episode in self.episodes[len(self._evidence) :]:
                frames, previous = list(self._tracker.frames(episode)), next(reversed(self._evidence), None)
                self._evidence.append(
                    Evidence(episode, frames, self._names, bool(self.unknown_mission(episode)), previous)
                )
            self.numbering = self._fit_numbering(set())
            if self._event_names() == self._names or reading == _MOST_READINGS:
                break
            self._begin_reading()
        self.model = self._fitter().model(self._is_mission_fixed, presumes_losses)
        if self._revise_tracker_rows(rows_for_tracking(self.model)):
            self._begin_reading()
            return self.fit(presumes_losses)
        if self.numbering.noise:
            # A move that a rule explains is no sign of a replaced action.
            *_, noise, noise_action = self._fit_numbering(self.model.explained_moves)
            is_listed = noise_action in self.numbering.actions
            self.numbering = self.numbering._replace(noise=noise, noise_action=noise_action * is_listed)
        return self.model

    def tentative_world(self) -> World:
        """The world with every finding, established or not, so that to plan in it tests them."""
        if not self.model:
            return self.base
        findings = _to_act_on(self.model)
        world = self._world_with(self.model, findings, self._guessed_names(0, findings)).world
        return self._with_words(world, self.model)[0]

    def experimental_world(self, attempt: int, doubted_deaths: int) -> World:
        """The world to make experiments in. Each `attempt` has another guess at the unproven actions."""
        if not self.model:
            return determinised(self.base, {}, 0, ())
        # A further attempt drops every finding of no effect, since a wrong numbering may have caused it.
        findings = [
            each for each in _to_act_on(self.model) if not attempt or each.hypothesis.effect != NO_EFFECT
        ]
        world, support = self._world_with(self.model, findings, self._guessed_names(attempt, findings))
        return determinised(
            world, support, doubted_deaths, list(winning_actions(self._evidence, self.model.verdicts))
        )

    def types_to_step_on(self) -> list[str]:
        """The types that no experiment of the planner's steps on, and on which a step is still untested.

        Those are the world's own entities and, under the objective "return", deadly tiles of unknown reward.
        """
        world = self.tentative_world()
        occurrences = (each for episode in self._evidence for each in episode.occurrences)
        tested = {each.event.tile.kind for each in occurrences if each.event.on in ("enter", "bump")}

        def is_wanted(tile: Tile) -> bool:
            traits = declared_traits(tile, world)
            if traits.get("deadly"):
                return world.declared.objective == "return" and "reward" not in traits
            return bool(traits.get("moves")) and tile.kind not in KIND_NAMES and "walkable" not in traits

        seen = {tile for episode in self._evidence for tile in episode.first_tiles.values()}
        return sorted({tile.kind for tile in filter(is_wanted, seen)} - tested)

    def result(self) -> LearnedWorld:
        """The world with the established findings alone, and its report."""
        model = self.fit(presumes_losses=False)
        findings = filter(is_established, model.findings)
        world, support = self._world_with(model, findings, self._names)
        world, meanings = self._with_words(world, model)
        first_held_out = len(self._evidence) - round(_HELD_OUT * len(self._evidence))
        predicted = (
            self._fitter(first_held_out).model(self._is_mission_fixed, False).misses
            if first_held_out < len(self._evidence)
            else []
        )
        report = build_report(
            self.base,
            world,
            support,
            model,
            self._evidence,
            meanings,
            first_held_out,
            predicted,
            self._given_encoding,
        )
        return LearnedWorld.with_report(world, report)

    def unknown_mission(self, episode: Episode) -> str:
        """The episode's mission in normal form, if it matters and is not understood; otherwise blank."""
        text = episode.observations[0].mission
        is_ignored = self._mission is not None or has_own_objective(self.base)
        return "" if is_ignored or is_understood(text, self.base) else mission_text(text)

    @property
    def _is_mission_fixed(self) -> bool:
        texts = {mission_text(episode.observations[0].mission) for episode in self.episodes}
        return (
            len(texts) == 1
            or self._mission is not None
            or (has_own_objective(self.base) and not any(is_understood(text, self.base) for text in texts))
        )

    def _world_with(self, model: Model, findings: Iterable[Finding], names: Sequence[str]) -> Description:
        return world_with(self.base, model, list(findings), names, self.numbering, self._evidence)

    def _fit_numbering(self, ignored: set[tuple[int, int]]) -> Numbering:
        """`ignored` has the episode and the time of each step to leave out."""
        steps = (
            (episode, time, count)
            for episode, each in enumerate(self._evidence)
            for time, count in each.actions.items()
        )
        counts = Counter(count for episode, time, count in steps if (episode, time) not in ignored)
        counted = (each._replace(times=count) for each, count in counts.items())
        return fit_numbering(counted, self.base.parts.actions, self._has_declared_actions)

    def _fitter(self, first_held_out: int | None = None) -> Fitter:
        return Fitter(self._evidence, self.base, self.numbering, self._changes_by_itself, first_held_out)

    def _revise_tracker_rows(self, wanted: Sequence[Row]) -> bool:
        """Returns whether they have changed. A row is withdrawn only once, so that the revisions end."""
        old = self._tracker_rows
        kept = [row for row in old if row in wanted or row in self._withdrawn]
        self._withdrawn |= set(old) - set(kept)
        self._tracker_rows = list(dict.fromkeys((*kept, *wanted)))
        return self._tracker_rows != old

    def _begin_reading(self) -> None:
        """Read the episodes afresh, under the latest numbering."""
        self._names, self._evidence = self._event_names(), list[Evidence]()
        self._changes_by_itself: dict[str, bool] = {}
        known = (*PRIMITIVE_NAMES, *self.base.names.own_actions)
        actions = tuple(
            name if name in known else "done" if old == "done" else "nothing"
            for name, old in zip(self._names, self.base.parts.actions, strict=True)
        )
        self._tracker = Tracker(self.base.with_rows(self._tracker_rows, actions=actions), self._mission)

    @property
    def _doubts_numbering(self) -> bool:
        """Whether the actions are not declared, and their count or a fitted name is not the preset's."""
        is_usual = self._has_preset_action_count and self.numbering.actions == self.base.parts.actions
        return not (self._has_declared_actions or is_usual)

    def _event_names(self) -> tuple[str, ...]:
        """What each action number is read as. One with no known meaning is an event of its own."""
        numbering, declared = self.numbering, self.base.parts.actions
        names: list[str] = []
        for number, name in enumerate(numbering.actions):
            is_guess = self._doubts_numbering and number not in numbering.proven
            is_second = (
                name == "toggle"
                and declared[number] != "toggle"
                and (
                    "toggle" in names
                    or any(
                        old == new == "toggle" and other in numbering.proven
                        for other, (old, new) in enumerate(zip(declared, numbering.actions, strict=True))
                    )
                )
            )
            names.append(f"number {number}" if name in ("done", "nothing") or is_guess or is_second else name)
        return tuple(names)

    def _guessed_names(self, attempt: int, findings: Sequence[Finding]) -> tuple[str, ...]:
        is_trusted = self._has_declared_actions or not (attempt or self._doubts_numbering)
        if is_trusted and self.numbering.actions == self.base.parts.actions:
            return self._names
        used = {each.hypothesis.on for each in findings}
        histories = (
            value
            for each in findings
            for key, value in each.hypothesis.conditions
            if key in ("count", "countdown")
        )
        used |= {event[0] for event, *_ in histories if event}
        guesses = self.numbering.with_guesses(attempt)
        return tuple(
            name if name in used or number in self.numbering.proven else guesses[number]
            for number, name in enumerate(self._names)
        )

    def _with_words(self, world: World, model: Model) -> tuple[World, dict[str, str | None]]:
        """The world with `words` for the changing missions that are not understood, and their meanings."""
        if self._is_mission_fixed:
            return world, {}
        episodes = defaultdict[str, list[int]](list)
        for index, each in enumerate(self._evidence):
            episodes[self.unknown_mission(each.episode)].append(index)
        meanings = {
            mission: self._meaning(mission, episodes[mission], world, model)
            for mission in sorted(episodes.keys() - {""})
        }
        words = dict(world.declared.words) | {mission: each for mission, each in meanings.items() if each}
        if len(words) > MAX_RULES:
            raise InvalidInput("env", f"it has over {MAX_RULES} missions; write `words` for their parts")
        return world.with_rows((), words=tuple(sorted(words.items()))), meanings

    def _meaning(self, mission: str, episodes: list[int], world: World, model: Model) -> str | None:
        """One clause, or else a goal such as "pick up all the keys"."""
        if len(mission) > MAX_MISSION_LENGTH or not any(map(str.isalnum, mission)):
            return None  # it cannot be a key of `words`
        space = VersionSpace()
        for index in episodes:
            *earlier, last = self._evidence[index].clauses
            for clauses in earlier:
                space.add(clauses, False)
            if (won := model.verdicts[index]) is not None:
                space.add(last, won)
        if clause := next((text for text in space.clauses() if is_understood(text, world)), None):
            return clause
        endings = (
            ending_examples(self._evidence[index], model.verdicts[index], True, True) for index in episodes
        )
        goal = goal_of(self._fitter().induce(endings)[0])
        return goal if is_understood(goal, world) else None


def _to_act_on(model: Model) -> list[Finding]:
    """The findings, less the doubtful exceptions. To plan without one of those is the only way to test it."""
    return [each for each in model.findings if each.hypothesis.effect != NO_EFFECT or is_established(each)]
