"""A MiniGrid environment that judges whatever mission it is given."""

from typing import Any

from minigrid.core.grid import Grid
from minigrid.core.mission import MissionSpace
from minigrid.envs.babyai.core import verifier
from minigrid.minigrid_env import MiniGridEnv

from fogplan_core.goal import Clause, Description, Noun, Side, Verb
from fogplan_core.goal.algebra import word_for
from fogplan_planner.mission import compile_mission

GOAL_MISSION = "get to the green goal square"
_UNJUDGED = "the mission must be a goal square alone, or in BabyAI's language"
_SIDES = {None: None, Side.LEFT: "left", Side.RIGHT: "right", Side.FRONT: "front", Side.BEHIND: "behind"}


class World(MiniGridEnv):
    """Ends on a goal square, as MiniGrid does, or when BabyAI's verifier finds the mission met.

    The whole grid counts as the start room.
    """

    def __init__(self, width: int, height: int, mission: str = GOAL_MISSION, **settings: Any) -> None:
        settings.setdefault("max_steps", 10 * width * height)
        super().__init__(MissionSpace(lambda: mission), width=width, height=height, **settings)
        self.instrs = _instructions(mission)

    def wall_in(self) -> None:
        self.grid = Grid(self.width, self.height)
        self.grid.wall_rect(0, 0, self.width, self.height)

    def reset(self, **settings: Any) -> Any:
        first = super().reset(**settings)
        if self.instrs:
            self.instrs.reset_verifier(self)
        return first

    def step(self, action: int) -> Any:
        observation, reward, terminated, truncated, info = super().step(action)
        if self.instrs:
            if action == self.actions.drop:
                self.update_objs_poss()
            met = self.instrs.verify(action) == "success"
            reward, terminated = (self._reward() if met else 0), terminated or met
        return observation, reward, terminated, truncated, info

    # The three methods that BabyAI's verifier and wrappers expect of a level.
    def update_objs_poss(self, instruction: Any = None) -> None:
        instruction = instruction or self.instrs
        if isinstance(instruction, verifier.SeqInstr):
            self.update_objs_poss(instruction.instr_a)
            self.update_objs_poss(instruction.instr_b)
        elif instruction:
            instruction.update_objs_poss()

    def room_from_pos(self, x: int, y: int) -> "World":
        return self

    def pos_inside(self, x: int, y: int) -> bool:
        return True


def _instructions(mission: str) -> Any:
    goal = compile_mission(mission)
    things = [thing for clause in goal.clauses for thing in (clause.subject, clause.partner) if thing]
    picky = any(thing.nearest or thing.by or thing.unlike is not None for thing in things)
    if goal.never or picky or any(clause.count != 1 or clause.instead for clause in goal.clauses):
        raise ValueError(_UNJUDGED)
    if [clause.verb for clause in goal.clauses] in ([], [Verb.REACH]):
        return None
    stages = [_joined(verifier.AndInstr, [_instruction(clause) for clause in stage]) for stage in goal.stages]
    return _joined(verifier.BeforeInstr, stages)


def _joined(join: Any, parts: list[Any]) -> Any:
    if len(parts) > 2:
        raise ValueError("BabyAI's verifier takes at most two stages of two clauses")
    return join(*parts) if len(parts) == 2 else parts[0]


def _instruction(clause: Clause) -> Any:
    kinds = {
        Verb.FACE: verifier.GoToInstr,
        Verb.HOLD: verifier.PickupInstr,
        Verb.OPEN: verifier.OpenInstr,
        Verb.PLACE: verifier.PutNextInstr,
    }
    if clause.verb not in kinds or clause.diagonal:
        raise ValueError(_UNJUDGED)
    return kinds[clause.verb](*(_described(thing) for thing in (clause.subject, clause.beside) if thing))


def _described(thing: Description) -> Any:
    noun = None if thing.noun is Noun.OBJECT else word_for(thing.noun)
    return verifier.ObjDesc(noun, word_for(thing.colour) or None, _SIDES[thing.side])
