"""Splits an episode's chat into samples that fit a number of tokens."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fogplan import InvalidInput

Message = tuple[str, str]  # a role, and its content

# One token is up to six letters, the space before a number, or one digit, punctuation mark or line break.
_TOKEN = re.compile(r"[A-Za-z]{1,6}| (?=\d)|[^A-Za-z ]")
_TOKENS_PER_MESSAGE = 6  # for a chat template's markers


class Turn(NamedTuple):
    """One step, in words. The memories are lines, and are used only where the step begins a sample."""

    mission: str
    view: str
    answer: str
    news: str = ""  # a sentence on the previous step, if its action was not the advised one
    needed_memory: str = ""
    other_memory: str = ""


def count_tokens(messages: Sequence[Message]) -> int:
    """An estimate that errs upwards for English."""
    return sum(len(_TOKEN.findall(content)) + _TOKENS_PER_MESSAGE for _, content in messages)


def samples_of(system: str, turns: Sequence[Turn], limit: int | None) -> Iterator[tuple[int, list[Message]]]:
    """Each sample, with the number of its first step. Every step is in one sample."""
    messages, first, used = list[Message](), 0, 0
    for step, turn in enumerate(turns):
        is_news = not step or turn.mission != turns[step - 1].mission
        prompt = _joined(turn.news, f"Mission: {turn.mission}" * is_news, turn.view)
        pair = [("user", prompt), ("assistant", turn.answer)]
        used += count_tokens(pair) if limit else 0
        if step and not (limit and used > limit):
            messages += pair
            continue
        if step:
            yield first, messages
        messages, first = _opening(system, turn, limit), step
        used = count_tokens(messages)
    yield first, messages


def _opening(system: str, turn: Turn, limit: int | None) -> list[Message]:
    """A sample's first messages. `other_memory` gets up to half of the tokens that the rest leaves."""

    def with_memory(lines: Sequence[str]) -> list[Message]:
        prompt = _joined(f"Mission: {turn.mission}", turn.needed_memory, *lines, turn.view)
        return [("system", system), ("user", prompt), ("assistant", turn.answer)]

    if limit is None:
        return with_memory(())
    if (least := count_tokens(with_memory(()))) > limit:
        raise InvalidInput(
            "max-tokens", f"one step needs {least}, with the instructions and what it remembers"
        )
    kept, spare = list[str](), (limit - least) // 2
    for line in turn.other_memory.splitlines():
        spare -= len(_TOKEN.findall(line)) + 1
        if spare < 0:
            break
        kept.append(line)
    return with_memory(kept)


def _joined(*lines: str) -> str:
    return "\n".join(filter(None, lines))
