"""Compiles a mission's text to a goal: its clauses, and the order that the links between them give."""

from dataclasses import replace
from functools import lru_cache
from itertools import pairwise

from fogplan_core.errors import InvalidInput
from fogplan_core.goal import Clause, Goal, Verb
from fogplan_core.limits import MAX_MISSION_LENGTH
from fogplan_core.world.model import USUAL_WORLD, World
from fogplan_planner.mission.clauses import HAVING, ClauseMeaning, depends_on_previous, read_clause
from fogplan_planner.mission.feasibility import check_feasible
from fogplan_planner.mission.grammar import parse
from fogplan_planner.mission.lexer import LINKS, mission_error, read_phrases
from fogplan_planner.mission.things import may_end
from fogplan_planner.mission.vocabulary import Phrase

# Clauses joined by "or", each by its index among the mission's links and clauses.
_Choice = list[int]
_AND, _OR = Phrase("AND", None, "and"), Phrase("OR", None, "or")
_NOTHING = "the mission names nothing to do"


def compile_mission(text: str, world: World = USUAL_WORLD) -> Goal:
    """The goal that `text` states; blank text states none. Raises InvalidInput with the word at fault."""
    goal = parse_mission(text, world)
    for clause in goal.clauses:
        if isinstance(clause.subject.noun, str):
            check_feasible(clause, world)
    return goal


def parse_mission(text: str, world: World) -> Goal:
    """As `compile_mission`, but without checking that the world allows what the mission asks for."""
    if len(text) > MAX_MISSION_LENGTH:
        raise mission_error(f"{len(text)} characters, but the limit is {MAX_MISSION_LENGTH}")
    try:
        return _compile(text, world) if text.strip() else Goal()
    except InvalidInput as error:
        raise mission_error(error.problem) from None


@lru_cache(maxsize=4096)
def _compile(text: str, world: World) -> Goal:
    parts = _parts(read_phrases(text, world))
    if not parts:
        raise mission_error(_NOTHING)
    tree, meanings = parse(parts, "mission"), _read(parts, world)
    asked = {index: each.asked for index, each in meanings.items() if each.asked}
    if not asked:
        raise mission_error(_NOTHING)
    stages = []
    for group in tree.branches:
        choices = [[one.first for one in choice.branches if one.first in asked] for choice in group.branches]
        if any(choices):
            stages.append([choice for choice in choices if choice])
        elif timed := tree.places.keys() & {"AFTER", "BEFORE"}:
            word = parts[tree.places[timed.pop()]].text
            raise mission_error(f"{word!r} needs something to do on both sides: what is ruled out always is")
    if tree.rule == "in_reverse":
        stages.reverse()
    never = tuple(dict.fromkeys([clause for each in meanings.values() for clause in each.never]))
    goal = Goal(_final_stages(stages, asked, meanings, world), never)
    for each in meanings.values():
        if each.route and not _may_end(goal.clauses[-1], world):
            raise mission_error(f"{each.route!r} can only tell the way to a goal square")
    return goal


def _parts(phrases: list[Phrase]) -> list[Phrase]:
    """Group the phrases into links, such as "and", and clauses. A clause's meaning is its own phrases."""
    parts, start, paused = list[Phrase](), 0, False
    for index, phrase in enumerate(phrases):
        is_link = phrase.terminal in LINKS
        # "Without" and "avoiding" need no link before them.
        if is_link or phrase.terminal in ("NOT", "AVOID"):
            if start < index:
                parts.append(Phrase("CLAUSE", tuple(phrases[start:index]), phrases[start].text))
                parts += [] if is_link else [_AND]
            parts += [phrase] if is_link else []
            start, paused = index + is_link, paused or phrase.terminal == "PAUSE"
    if start < len(phrases):
        parts.append(Phrase("CLAUSE", tuple(phrases[start:]), phrases[start].text))
    if paused:
        _read_pauses(parts)
    return parts


def _read_pauses(parts: list[Phrase]) -> None:
    """Read punctuation between clauses as "then", which also satisfies "and", or as "or" in a list."""
    for index in reversed(range(len(parts) - 1)):
        if parts[index].terminal == "PAUSE":
            following = parts[index + 1].meaning
            in_list = parts[index + 2 : index + 3] == [_OR] and following[0].terminal == "ARTICLE"
            parts[index] = _OR if in_list else parts[index]._replace(terminal="THEN")


def _read(parts: list[Phrase], world: World) -> dict[int, ClauseMeaning]:
    """Interpret each clause, by its index among the parts. Earlier ones come first, for "it"."""
    meanings, last, referent, link = dict[int, ClauseMeaning](), None, None, _AND
    for index, part in enumerate(parts):
        if part.terminal != "CLAUSE":
            link = part
            continue
        is_other = link.terminal == "OR"
        negated = is_other and bool(last and last.negated)
        if depends_on_previous(part.meaning):
            wording = HAVING if link.meaning is Verb.HOLD else last
            each = read_clause(part.meaning, world, negated, wording, referent)
        else:
            each = read_clause(part.meaning, world, negated)
        if is_other and not negated:
            pair = meanings[index - 2].asked, each.asked
            if not all(clause and clause.count == 1 for clause in pair):
                raise mission_error(f"{link.text!r} needs one thing to do on each side")
        meanings[index], last = each, each.wording or last
        referent = each.asked.subject if each.asked and each.asked.count == 1 and not is_other else None
    return meanings


def _may_end(clause: Clause, world: World) -> bool:
    """Whether meeting the clause may end the episode."""
    return clause.verb is Verb.REACH and may_end(clause.subject, world)


def _uses_it(clause: Clause) -> bool:
    return clause.subject.same or bool((partner := clause.partner) and partner.same)


def _final_stages(
    stages: list[list[_Choice]], asked: dict[int, Clause], meanings: dict[int, ClauseMeaning], world: World
) -> tuple[tuple[Clause, ...], ...]:
    """The goal's stages, after the rules that depend on the whole mission, such as when to say `done`."""
    if any(map(_uses_it, asked.values())):
        stages = _one_by_one([choice for stage in stages for choice in stage], asked)
    else:
        match stages:
            case [[[only]]] if asked[only].verb is Verb.FACE and asked[only].count == 1:
                asked[only] = replace(asked[only], say_done=True)
            case [[[first]], [[second]]] if meanings[second].is_bare and asked[first].verb is Verb.OPEN:
                asked[first] = replace(asked[first], stays_open=asked[second].verb is Verb.OPEN)
        stages = [part for stage in stages for part in _split(stage, asked, world)]
    return tuple(
        tuple(
            [
                replace(asked[at], instead=True) if at != choice[0] else asked[at]
                for choice in stage
                for at in choice
            ]
        )
        for stage in stages
    )


def _split(stage: list[_Choice], asked: dict[int, Clause], world: World) -> list[list[_Choice]]:
    """Split an "and" so that a goal square comes last, and no stage has two counting clauses."""
    if len(stage) == 1:
        return [stage]
    parts: list[list[_Choice]] = [[]]
    last = [choice for choice in stage if any(_may_end(asked[at], world) for at in choice)]
    for choice in sorted(stage, key=last.__contains__):
        counts = asked[choice[0]].count != 1 and any(asked[each[0]].count != 1 for each in parts[-1])
        if counts or [choice] == last[:1]:
            parts.append([])
        parts[-1].append(choice)
    return [part for part in parts if part]


def _one_by_one(choices: list[_Choice], asked: dict[int, Clause]) -> list[list[_Choice]]:
    """Give each choice its own stage, since "it" is the object that met the clause just before."""
    written = {after: before for before, after in pairwise(asked)}
    for before, choice in zip([None, *choices], choices, strict=False):
        if any(_uses_it(asked[at]) and before != [written.get(at)] for at in choice):
            raise mission_error("'it' refers to a thing that is chosen only later")
    return [[choice] for choice in choices]
