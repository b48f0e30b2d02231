import gzip
import json
import re

import pytest

from fogplan import InvalidInput, Trace
from fogplan.trace.format import Frame, Step
from fogplan.trace.reading import MAX_LINE_LENGTH, MAX_TRACE_BYTES
from manual import ROOT
from playing import make
from tracing import trace_of


@pytest.fixture(scope="module")
def trace():
    return trace_of(make("MiniGrid-DoorKey-5x5-v0"), range(2))


@pytest.fixture
def load(tmp_path):
    def load_bytes(data):
        (tmp_path / "trace.jsonl").write_bytes(data.encode() if isinstance(data, str) else data)
        return Trace.load(tmp_path / "trace.jsonl")

    return load_bytes


def text_of(steps):
    return "".join(json.dumps(step) + "\n" for step in steps)


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text,
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\n" + text.replace("\n", " \n\n"),
        lambda text: text.rstrip(),
        lambda text: text.replace('{"trace_format": 1, "step": 0', '\ufeff{"trace_format": 1, "step": 0'),
    ],
)
def test_a_trace_opens_however_it_was_saved(trace, load, saved):
    loaded = load(saved(text_of(trace.steps())))
    assert list(loaded.steps()) == list(trace.steps()) and len(loaded.episodes) == 2


def test_fields_of_the_users_own_are_kept(trace, load):
    assert next(load(text_of(step | {"loss": 0.5} for step in trace.steps())).steps())["loss"] == 0.5


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        ("", "holds no episode"),
        ('{"messages": []}\n', "line 1: not a fogplan trace"),
        ("seed,steps\n0,12\n", "line 1: not a fogplan trace"),
        ("[" * 100_000, "line 1: not a fogplan trace"),
        (gzip.compress(b"{}", mtime=0), "not UTF-8"),
        ('{"trace_format": 2, "step": "new"}', "has format 2, and this fogplan reads format 1"),
        (" " * MAX_LINE_LENGTH + "{}", "line 1: it is longer than 4 MiB"),
    ],
    ids=range(7),
)
def test_a_foreign_file_is_refused(load, data, problem):
    with pytest.raises(InvalidInput, match=problem):
        load(data)


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"pose": [0, 0, 7]}, "pose.2"),
        ({"reason": None}, "reason"),
        ({"reward": "1"}, "reward"),
        ({"changes": [[0, 0, 999]]}, "tile 999"),
        ({"step": 5}, "expected step 2, found step 5"),
    ],
)
def test_a_damaged_step_is_named_by_its_line(trace, load, change, problem):
    steps = list(trace.steps())
    steps[2] |= change
    with pytest.raises(InvalidInput, match=f"trace.jsonl, line 3: the trace is damaged: {problem}"):
        load(text_of(steps))


def test_a_trace_that_is_cut_anywhere_within_an_episode_is_refused(trace, load):
    text = "\n".join(trace.episodes[0].lines)
    line_ends = [found.start() for found in re.finditer("\n", text)]
    for length in (*range(20, len(text), 997), *line_ends):
        with pytest.raises(InvalidInput, match=r"damaged|cut short"):
            load(text[:length])


def test_too_large_a_file_is_refused_unread(tmp_path):
    with (tmp_path / "large.jsonl").open("wb") as file:
        file.truncate(MAX_TRACE_BYTES + 1)
    with pytest.raises(InvalidInput, match="more than 512 MiB"):
        Trace.load(tmp_path / "large.jsonl")


def test_the_reference_names_every_field():
    page = (ROOT / "docs/reference/traces.md").read_text()
    assert [name for name in Step.model_fields | Frame.model_fields if f"`{name}`" not in page] == []
