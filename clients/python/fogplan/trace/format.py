"""The trace format. Each line of a file is one `Step`; docs/reference/traces.md describes the fields.

A field that has its default is left out. A new optional field needs no new format number.
"""

from typing import Annotated, Final, Literal, TypeAlias

from pydantic import BaseModel, ConfigDict, Field

from fogplan.ending import Cause
from fogplan_core.limits import MAX_ACTIONS, MAX_COORDINATE

FORMAT: Final = 1

Coordinate: TypeAlias = Annotated[int, Field(ge=-MAX_COORDINATE, le=MAX_COORDINATE)]
Count: TypeAlias = Annotated[int, Field(ge=0)]
Action: TypeAlias = Annotated[int, Field(ge=0, lt=MAX_ACTIONS)]
Cell: TypeAlias = tuple[Coordinate, Coordinate]
Pose: TypeAlias = tuple[Coordinate, Coordinate, Annotated[int, Field(ge=0, le=3)]]
Change: TypeAlias = tuple[Coordinate, Coordinate, Count]  # a cell and its new tile
# An unseen cell, and the probabilities that it holds a wall, a door, and what the agent is looking for.
Forecast: TypeAlias = tuple[Coordinate, Coordinate, float, float, float]
Number: TypeAlias = float | None  # JSON has no infinity and no NaN, so those are written as null


class Part(BaseModel):
    """The base of every object in a trace: immutable, and parsed without type coercion."""

    model_config = ConfigDict(strict=True, frozen=True)


class Tile(Part):
    name: str
    kind: str
    colour: str = ""
    state: str = ""
    traits: list[str] = []


class State(Part):
    """The agent's pose and hand, and the cells that have changed since the previous frame."""

    pose: Pose
    hand: Count
    changes: list[Change] = []


class Observation(Part):
    image: list[list[list[int]]]
    direction: int | None


class Divergence(Part):
    kind: str
    cell: Cell
    detail: str


class Candidate(Part):
    pose: Pose
    score: Number


class Frame(State):
    """One observation, and the belief after the agent has processed it."""

    divergences: list[Divergence]
    learned: list[str]
    withdrawn: list[str] = []
    expected: State | None = None  # with divergences: what the rules predicted for the previous action
    lost: bool = False  # the agent is not localised; unrelated to losing the episode
    counters: dict[str, Number] = {}
    seen: list[tuple[Coordinate, Coordinate, Count]] = []  # the cells in view: x, first y, length
    tiles: dict[int, Tile] = {}
    world: State | None = None  # the environment's true state
    observation: Observation


class Start(Part):
    env: str = ""
    seed: int | None = None


class End(Part):
    cause: Cause
    won: bool | None
    summary: str
    detail: str = ""
    killer: str = ""
    misprediction: str = ""
    frame: Frame | None = None  # after the last action


class Choice(Part):
    """The agent's decision on one step, and the reward for the action that ran."""

    trace_format: Literal[1]
    step: Count
    action: Action | None
    advised: Action | None
    reason: str
    reward: Number
    plan: list[Action]
    abstention: str = ""
    replan: str = ""
    path: list[Cell] | None = None
    candidates: list[Candidate] = []
    prediction: list[Forecast] = []
    costs: list[Number] | None = None
    returns: list[Number] | None = None
    mission: str | None = None
    actions: list[str] | None = None


class Step(Frame, Choice):
    start: Start | None = None  # on an episode's first step
    end: End | None = None  # on its last

    def to_line(self) -> str:
        return self.model_dump_json(exclude_defaults=True)
