"""Groups a mission's words into the grammar's terminals."""

import re
import unicodedata
from functools import lru_cache

from fogplan_core.errors import InvalidInput
from fogplan_core.world.model import World
from fogplan_core.world.names import nearest
from fogplan_core.world.wording import plural
from fogplan_planner.mission.vocabulary import Phrase, Vocabulary, plurals_of, vocabulary_of

MISSION_FIELD = "observation.mission"

_WORD = re.compile(r"[^\W_]+(?:'[^\W_]+)?|[^-\w\s\"'`“”]")
_DIGIT = re.compile("[0-9]")
_LINK_STRENGTH = {"PAUSE": 0, "AND": 1, "OR": 1, "THEN": 2, "AFTER": 3, "BEFORE": 3, "FIRST": 3}
LINKS = frozenset(_LINK_STRENGTH)


def mission_error(problem: str) -> InvalidInput:
    """The error for a mission that cannot be compiled."""
    return InvalidInput(MISSION_FIELD, problem)


def split_words(text: str) -> list[str]:
    """The words and punctuation marks of a mission, in lower case."""
    plain = unicodedata.normalize("NFKC", text).casefold().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    return _WORD.findall(plain)


def translate(words: list[str], world: World) -> list[str]:
    """Replace each of the world's own phrases, the longest first, with what it stands for."""
    if not world.declared.words:
        return words
    meanings, result, start = own_phrases(world), list[str](), 0
    longest = max(map(len, meanings))
    while start < len(words):
        ends = range(min(start + longest, len(words)), start, -1)
        end = next((end for end in ends if tuple(words[start:end]) in meanings), start + 1)
        result += meanings.get(tuple(words[start:end]), words[start:end])
        start = end
    return result


@lru_cache(maxsize=64)
def own_phrases(world: World) -> dict[tuple[str, ...], list[str]]:
    """The world's `words`, split into words. One that stands for a noun has a plural too."""
    known = vocabulary_of(world, True)
    given = {tuple(split_words(phrase)): split_words(meaning) for phrase, meaning in world.declared.words}
    plurals = {}
    for phrase, meaning in given.items():
        for start in range(len(meaning)):
            if (last := known.get(" ".join(meaning[start:]))) and last.terminal == "NOUN":
                for form in plurals_of(phrase[-1]):
                    plurals[*phrase[:-1], form] = split_words(plural(" ".join(meaning)))
    return {phrase: meaning for phrase, meaning in plurals.items() if " ".join(phrase) not in known} | given


@lru_cache(maxsize=64)
def check_words(world: World) -> None:
    """Raise InvalidInput if one of the world's `words` stands for a word that the language lacks."""
    spelt = {word for phrase in vocabulary_of(world, True) for word in phrase.split()}
    for phrase, meaning in world.declared.words:
        if unknown := [word for word in split_words(meaning) if word not in spelt]:
            problem = f"the mission language has no word {unknown[0]!r}{nearest(unknown[0], spelt)}"
            raise InvalidInput(f'world.words."{phrase}"', problem)


def read_phrases(text: str, world: World) -> list[Phrase]:
    """Split the text into the longest phrases of the world's vocabulary, and drop the fillers."""
    words = translate(split_words(text), world)
    known = vocabulary_of(world, bool(_DIGIT.search("".join(words))))
    phrases: list[Phrase] = []
    start, count = 0, len(words)
    while start < count:
        phrase, end, reach, key = None, start, start, words[start]
        while key in known:
            reach += 1
            if longer := known[key]:
                phrase, end = longer, reach
            key = f"{key} {words[reach]}" if reach < count else ""
        if phrase is None:
            raise mission_error(_unknown_word_message(known, words, start, reach))
        if phrase.terminal in LINKS:
            _append_link(phrases, phrase)
        elif phrase.terminal != "FILLER":
            phrases.append(phrase)
        start = end
    if phrases and phrases[-1].terminal == "PAUSE":
        phrases.pop()
    if both := world.names.kinds & world.names.colours:
        _tell_types_from_colours(phrases, both)
    return phrases


def _unknown_word_message(known: Vocabulary, words: list[str], start: int, reach: int) -> str:
    """The error message for words from `start` that match no phrase, having matched up to `reach`."""
    if reach == len(words):
        return f"the mission stops short after {words[-1]!r}"
    # If the next word is known, name the one before it: "look" is valid only in "look at".
    if reach > start and any(words[reach] in key.split() for key in known):
        return f"cannot understand the word {words[start]!r} as it is used here"
    return f"cannot understand the word {words[reach]!r}"


def _append_link(phrases: list[Phrase], link: Phrase) -> None:
    """Append a link. A run of links, such as ", and then", collapses to the strongest."""
    if not phrases:
        phrases += [link] * (link.terminal != "PAUSE")
        return
    last, own = _LINK_STRENGTH.get(phrases[-1].terminal), _LINK_STRENGTH[link.terminal]
    if last is None or (last and own and (phrases[-1].terminal, link.terminal) != ("AND", "THEN")):
        phrases.append(link)
    elif own > last:
        phrases[-1] = link


def _tell_types_from_colours(phrases: list[Phrase], both: set[str]) -> None:
    """A word such as "orange" is the colour only where a noun follows."""
    for index in reversed(range(len(phrases))):
        following = phrases[index + 1].terminal if index + 1 < len(phrases) else ""
        before = phrases[index - 1].terminal if index else ""
        text = phrases[index].text
        if text in both and following not in ("NOUN", "NOUNS", "STATE", "ROOM") and before != "UNLIKE":
            phrases[index] = Phrase("NOUN", text, text)
