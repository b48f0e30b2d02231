"""Finds the prohibitions in a mission that does not compile, so that none is dropped unnoticed."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, product
from string import ascii_lowercase

from fogplan_core.errors import InvalidInput
from fogplan_core.goal import Description
from fogplan_core.world.model import World
from fogplan_planner.mission.compiling import parse_mission
from fogplan_planner.mission.lexer import LINKS, own_phrases, split_words, translate
from fogplan_planner.mission.things import is_guarded
from fogplan_planner.mission.vocabulary import Phrase, Vocabulary, vocabulary_of

_MAX_READINGS = 64
_LONGEST_WORD = 40
# Spelt correctly, though the language lacks them and they are one letter from its words.
_NOT_TYPOS = ("wall", "walls")


def prohibited_things(text: str, world: World) -> list[Description]:
    """The things that `text` appears to put under a prohibition, apart from those that are always avoided.

    If the text compiles once its typing errors are corrected, they are that goal's. Otherwise they come from
    each clause that begins with a word such as "avoid" and names a known thing, with at most one unknown
    word before it.
    """
    known = vocabulary_of(world, bool(world.declared.words) or any(map(str.isdigit, text)))
    spelt = {word for phrase in known for word in phrase.split()}.union(*own_phrases(world))
    words = split_words(text)
    options = [[word] if word in spelt else sorted(spelt & _edits(word)) or [word] for word in words]
    goals = []
    for reading in islice(product(*options), _MAX_READINGS):
        with suppress(InvalidInput):
            goals.append(parse_mission(" ".join(reading), world))
    if goals:
        return [clause.subject for goal in goals for clause in goal.never]
    # Only names are corrected here, since other words are too easily mistaken: "lever" is not "never".
    corrected = [
        next((each for each in spellings if _terminal(known, each) in ("NOUN", "NOUNS", "COLOUR")), word)
        for word, spellings in zip(words, options, strict=True)
    ]
    things = (
        _thing_in(clause, spelt)
        for clause in _prohibitions(list(_phrases(translate(corrected, world), known)))
    )
    return [thing for thing in things if thing and not is_guarded(thing, world)]


def _edits(word: str) -> set[str]:
    """The strings that one deletion, transposition, substitution or insertion makes of a word."""
    if word in _NOT_TYPOS or not 2 < len(word) <= _LONGEST_WORD:
        return set()
    splits = [(word[:at], word[at:]) for at in range(len(word) + 1)]
    edits = {head + tail[1:] for head, tail in splits}
    edits |= {head + tail[1::-1] + tail[2:] for head, tail in splits}
    return edits | {
        head + new + tail[cut:] for head, tail in splits for new in ascii_lowercase for cut in (0, 1)
    }


def _terminal(known: Vocabulary, words: str) -> str:
    return phrase.terminal if (phrase := known.get(words)) else ""


def _phrases(words: list[str], known: Vocabulary) -> Iterator[Phrase]:
    """The longest phrases of the vocabulary. Any other word is a phrase with an empty terminal."""
    start = 0
    while start < len(words):
        phrase, end = Phrase("", None, words[start]), start + 1
        while end <= len(words) and (key := " ".join(words[start:end])) in known:
            phrase, end = known[key] or phrase, end + 1
        yield phrase
        start += len(phrase.text.split())


def _prohibitions(phrases: list[Phrase]) -> Iterator[list[Phrase]]:
    """The phrases from each prohibiting word to the end of its clause, and those after each "or" in it."""
    clause: list[Phrase] | None = None
    for phrase in [*phrases, Phrase("PAUSE", None, ".")]:
        if phrase.terminal in (*LINKS, "NOT", "AVOID"):
            if clause:
                yield clause
            goes_on = phrase.terminal == "OR" and clause is not None
            clause = [] if goes_on or phrase.terminal in ("NOT", "AVOID") else None
        elif clause is not None:
            clause.append(phrase)


def _thing_in(clause: list[Phrase], spelt: set[str]) -> Description | None:
    """The first thing that a clause names, unless more than one word before it is not among those `spelt`."""
    colour, unknown = None, 0
    for phrase in clause:
        if phrase.terminal in ("NOUN", "NOUNS"):
            return Description(phrase.meaning, colour) if unknown < 2 else None
        colour = phrase.meaning if phrase.terminal == "COLOUR" else colour
        unknown += not phrase.terminal and phrase.text not in spelt
    return None
