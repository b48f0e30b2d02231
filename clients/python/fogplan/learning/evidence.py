"""Reads one recorded episode as the learner's examples."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from fogplan.last_step import LastStep, classify
from fogplan.learning.entities import EntityWatch
from fogplan.learning.history import History
from fogplan.learning.recording import Episode
from fogplan.learning.replay import Frame, without_stale_tiles
from fogplan.learning.sightings import Sightings
from fogplan.meanings.clauses import SimpleClause, clauses_met
from fogplan_core.belief import Belief, Pose
from fogplan_core.belief.examples import NO_EFFECT, ActionCount, Cause, Effect, Event, Example
from fogplan_core.belief.value import compiled_world_of
from fogplan_core.counters import shown_counters
from fogplan_core.world import tables as t
from fogplan_core.world.names import plain
from fogplan_core.world.rows import MAX_TRIES
from fogplan_core.world.tiles import Tile
from fogplan_monitor.learn.declared import declared_traits, is_declared
from fogplan_monitor.learn.proposals import examples_of
from fogplan_monitor.learn.proposals.hidden_hand import with_revealed_hand
from fogplan_monitor.learn.proposals.sight import sight_examples
from fogplan_monitor.learn.proposals.tiles import Sighting, unchanged_example
from fogplan_monitor.learn.step import EMPTY, MOVES, Cell, Occurrence, Step, tiles_shown

_MOST_REPEATS = 4  # of one action that does nothing on one cell, beyond which it tells no more
_MOST_DISPLACEMENTS = 3  # from one cell
_MOST_DIFFERENT = 0.05  # the share of the cells that may differ in one layout
_MOVING = {"motion", "walkable", "pushes"}


class Moment(NamedTuple):
    """One step's events, for the outcomes that are read only once all the episodes are known."""

    occurrences: list[Occurrence]
    contacts: list[Occurrence]  # an entry into each entity that may have stepped onto the agent
    reward: float
    counters: tuple[dict[str, int], dict[str, int]]  # before and after


class Evidence:
    """What one episode shows. `names` has the event or the action that each action number is read as."""

    def __init__(
        self,
        episode: Episode,
        frames: Sequence[Frame],
        names: Sequence[str],
        reads_clauses: bool,
        previous: "Evidence | None",
    ) -> None:
        self.episode, self.sightings, self.entities = episode, Sightings(), EntityWatch()
        self.examples: list[tuple[int, Example]] = []  # each with the time at which it was seen
        self.moments: list[Moment] = []
        self.occurrences: list[Occurrence] = []  # other than "tick"
        self.actions: dict[int, ActionCount] = {}  # by time, what the action that was sent looked like
        self.last_step: LastStep = classify(frames[-2].belief, frames[-1].belief, episode.actions[-1])
        self.has_goal, self._world = bool(frames[-1].belief.goal.stages), frames[-1].belief.world
        beliefs = pairwise(frame.belief for frame in frames if reads_clauses)
        self.clauses: list[list[SimpleClause]] = [
            clauses_met(before, action, after)
            for (before, after), action in zip(beliefs, episode.actions, strict=False)
        ]

        self._failures: dict[object, list[tuple[int, list[Example]]]] = {}
        self._lifted, self._is_position_fixed, self._displacements = EMPTY, True, Counter[Cell]()
        views = [tiles_shown(frame.view, frame.belief.pose) for frame in frames]
        named = [_named(view, frame) for view, frame in zip(views, frames, strict=True)]
        first_tiles = {cell: tile for view in reversed(named) for cell, tile in view.items()}
        self._history, self.first_tiles = History(first_tiles), first_tiles
        self._is_layout_fixed = previous is not None and _is_same_layout(first_tiles, previous.first_tiles)
        self.sightings.add(named[0], 0)
        self._history.see(named[0].values(), 0)
        self._revised_beliefs = without_stale_tiles(frames, views)
        for time, (before, after) in enumerate(pairwise(frames), 1):
            sent, had_view = names[episode.actions[time - 1]], bool(views[time - 1])
            self._read_step(time, before, after, sent, had_view, views[time], named[time])
        del self._revised_beliefs
        self.examples += [
            (time, each) for tries in self._failures.values() for time, examples in tries for each in examples
        ]
        self.examples += [
            (each.time, example)
            for each in self.occurrences
            for example in self.sightings.unchanged_locally(each)
        ]

    @property
    def exits(self) -> list[Occurrence]:
        """The last step's entry into a tile that is declared to end the episode, if it made one."""
        entries = (each for each in self.moments[-1].occurrences if each.event.on == "enter")
        return [each for each in entries if declared_traits(each.event.tile, self._world).get("ends")]

    def failed_entries(self, aspect: str, effects: tuple[Effect, ...]) -> Iterator[tuple[int, Example]]:
        """Each failed step onto a tile that may be solid, as a counterexample to an effect of entering it.

        A rule on "enter" lets the agent in, so it needs the conditions under which entry succeeds.
        """
        for time, example in self.examples:
            cause = example.causes[0]
            if cause.aspect != "walkable" or example.is_change:
                continue
            # The tracker's world calls learned opaque ground walkable, even if entering it has a condition.
            traits = declared_traits(cause.event.tile, self._world)
            if not traits.get("walkable") or traits.get("opaque"):
                yield time, Example((Cause(cause.event, aspect, effects),), example.slips)

    def _read_step(
        self,
        time: int,
        before: Frame,
        after: Frame,
        sent: str,
        had_view: bool,
        view: dict[Cell, int],
        named: dict[Cell, Tile],
    ) -> None:
        old, new, is_lost = before.belief, after.belief, after.is_lost_since(before)
        is_same_map = not is_lost and (old.shelved is None) == (new.shelved is None)
        end = new.pose
        if sent in MOVES and had_view and not view and end[:2] == old.pose[:2]:
            # A move that blanks the view has entered an opaque tile, which the tracker took for solid.
            end = Pose(*end.front, end.heading)
        step = Step(
            self._revised_beliefs[time - 1],
            compiled_world_of(new if new.step else old),
            sent,
            end if is_same_map else None,
            after.view.hand,
            view if is_same_map else {},
        )
        was_position_fixed = self._is_position_fixed
        changes = self._record_view(step, time, old if is_same_map else None, named)
        counters = self._counters(time - 1), self._counters(time)
        is_located = self._is_layout_fixed and old.shelved is None
        occurrences = self._history.occurrences(step, time, is_located, counters)
        self._history.see(named.values(), time)
        self.entities.watch(step, named, time)
        contacts = self.entities.contacts(step, time)
        self.moments.append(Moment(occurrences, contacts, self.episode.rewards[time - 1], counters))

        examples = self._examples(step, time, occurrences, changes)
        is_fixed = was_position_fixed and self._is_position_fixed
        if not ((is_same_map or is_lost) and self._is_move_sure(step, before, after, is_fixed)):
            # A view that is cut off still shows that the agent has entered an opaque tile.
            is_entry_sure = any(each.is_change for each in sight_examples(step))
            unsure = _MOVING - {"walkable"} if is_entry_sure else _MOVING
            examples = [each for each in examples if each.causes[0].aspect not in unsure]
        elif step.likely_actions and step.before(old.pose[:2]) == EMPTY:
            number = self.episode.actions[time - 1]
            self.actions[time] = ActionCount(number, step.likely_actions, not step.is_idle)
        # The tracker's world is the user's, and perhaps the learner's own rules for chance moves.
        has_own_rules = any(
            rule.on not in ("step", "tick") or not rule.chance for rule in old.world.declared.rules
        )
        if has_own_rules and not after.is_surprise and not new.ledger.rules:
            # The step went as declared. Several rules may together have done what none explains alone.
            examples = [each for each in examples if not each.is_change or is_declared(each, old.world)]
        self._keep(step, time, occurrences, examples, is_quiet=step.is_idle and not changes)

    def _counters(self, time: int) -> dict[str, int]:
        shown = self.episode.observations[time].counters
        if isinstance(shown, Mapping):
            return {plain(str(name)): int(value) for name, value in shown.items()}
        return shown_counters(shown, self._world)

    def _record_view(
        self, step: Step, time: int, old: Belief | None, named: dict[Cell, Tile]
    ) -> list[Sighting]:
        """Add a view to the sightings, and return its changes. `old` is None if the map is another one."""
        current = self.sightings.current
        for cell in [cell for cell in named if not old.chart.at(*cell)] if old else list(current):
            current.pop(cell, None)  # the tracker has found that it had misplaced these
        self._is_position_fixed = self.sightings.fixes_position(named)
        # The cell under the agent is hidden. What it has pushed is no longer there, nor is an entity.
        has_caught = step.entered == [step.front] and step.before(step.front) in step.moving_tiles
        is_cleared = step.has_pushed or (has_caught and not step.has_made_way)
        changes = self.sightings.add(named | ({step.front: EMPTY} if is_cleared else {}), time)
        if time == self.episode.steps and self.episode.terminated:
            # An entity that has vanished may be on the agent's own cell.
            return [each for each in changes if each.was not in step.moving_tiles]
        return changes

    def _is_move_sure(self, step: Step, before: Frame, after: Frame, is_position_fixed: bool) -> bool:
        """Whether the two poses of a step can be trusted to show how the action moved the agent."""
        # In featureless ground the pose is only assumed, and a later correction of it is no move.
        if after.belief.ledger.blind_run or (before.belief.ledger.blind_run and after.is_surprise):
            return False
        if compiled_world_of(before.belief).tables.dynamics.is_stochastic and not is_position_fixed:
            return False
        if not step.has_moved:
            return not step.has_mover(step.front)  # an entity may have stepped into the way
        # On a map that has gone wrong, the tracker may make the same false move again and again.
        is_displaced = step.end is not None and (step.has_slipped or step.end[:2] != step.front)
        self._displacements[step.start[:2]] += is_displaced
        return not is_displaced or self._displacements[step.start[:2]] <= _MOST_DISPLACEMENTS

    def _examples(
        self, step: Step, time: int, occurrences: list[Occurrence], changes: list[Sighting]
    ) -> list[Example]:
        all_so_far = [*self.occurrences, *occurrences] if changes else []
        undoing = {each.cell: self.sightings.undoing_causes(each.cell, all_so_far) for each in changes}
        step.time = time
        examples = list(examples_of(step, occurrences, changes, self.occurrences if changes else (), undoing))
        if step.has_lifted:
            self._lifted = step.before(step.front)
        if step.hand is None and step.has_put_down and EMPTY not in (self._lifted, step.after(step.front)):
            examples = with_revealed_hand(step, self._lifted, examples)
        if step.has_put_down:
            self._lifted = EMPTY
        return [*examples, *sight_examples(step), *self.entities.rest_examples()]

    def _keep(
        self, step: Step, time: int, occurrences: list[Occurrence], examples: list[Example], is_quiet: bool
    ) -> None:
        """Keep a step's examples. A declared action's failures are kept only if it does not work later."""
        acts = [each for each in occurrences if each.event.on != "tick"]
        attempt = step.start, step.action, step.held, step.before(step.front)
        if not is_quiet:
            failures = len(self._failures.pop(attempt, ()))
            if (
                step.action == "toggle"
                and step.has_trait(step.front, t.DOORWAY)
                and step.has_changed(step.front)
            ):
                effect = Effect("tries", min(failures + 1, MAX_TRIES)) if failures else NO_EFFECT
                examples.append(
                    Example(
                        (Cause(Event("toggle", step.before(step.front)), "tries", (effect,)),),
                        ("nothing", "done") if failures else (),
                    )
                )
        elif failed := [
            each for each in self._unchanged_now(step, acts) if not is_declared(each, step.world)
        ]:
            tries = self._failures.setdefault(attempt, [])
            tries.append((time, failed if len(tries) < _MOST_REPEATS else []))
            acts = []
        self.occurrences += acts
        self.examples += [(time, each) for each in examples]
        if step.has_put_down and step.after(step.front) == step.held:
            dropped = Sighting(step.front, step.held, step.held, time - 1, time)
            self.examples += [
                (time, each)
                for act in acts
                if act.event.on != "near" and (each := unchanged_example(act, dropped, False))
            ]

    def _unchanged_now(self, step: Step, occurrences: list[Occurrence]) -> Iterator[Example]:
        return (
            example
            for each in occurrences
            if each.cell == step.front
            for example in self.sightings.unchanged_locally(each)
        )


def _is_same_layout(one: dict[Cell, Tile], other: dict[Cell, Tile]) -> bool:
    """Whether two episodes saw the same types on nearly all cells, so that a place means something."""
    shared = one.keys() & other.keys()
    return sum(one[cell].kind != other[cell].kind for cell in shared) <= _MOST_DIFFERENT * len(shared)


def _named(view: dict[Cell, int], frame: Frame) -> dict[Cell, Tile]:
    tiles = compiled_world_of(frame.belief).legend.tiles
    return {cell: tiles[tile] for cell, tile in view.items()}
