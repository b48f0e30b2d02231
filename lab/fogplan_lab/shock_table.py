"""The naive agent beside the monitored one, under each shock."""

from collections.abc import Sequence

from fogplan_lab.episode import AgentSettings
from fogplan_lab.evaluation import Evaluation, Record
from fogplan_lab.evaluation.summary import Row, outcome_figures
from fogplan_lab.scenario import Scenario

_DOOR_KEY, _UNLOCK_PICKUP = "MiniGrid-DoorKey-8x8-v0", "MiniGrid-UnlockPickup-v0"
_MAZE, _TWO_LOCKS = "BabyAI-GoToObjMaze-v0", "Fogplan-TwoLocks-v0"

# Each shock is tried where it strikes and a way round it exists.
ENVIRONMENTS = {
    "fragile-key": (_DOOR_KEY, _UNLOCK_PICKUP),
    "jammed-door": ("Fogplan-TwoRoutes-v0",),
    "other-key": (_DOOR_KEY, _TWO_LOCKS),
    "two-keys": (_DOOR_KEY,),
    "stiff-door": (_TWO_LOCKS,),
    "self-closing-door": (_MAZE,),
    "relocking-door": ("MiniGrid-KeyCorridorS3R3-v0",),
    "invisible-wall": (_DOOR_KEY, "BabyAI-OneRoomS20-v0"),
    "heavy-object": (_TWO_LOCKS,),
    "used-up-key": (_TWO_LOCKS,),
    "moving-target": ("MiniGrid-DoorKey-16x16-v0",),
    "long-stride": (_DOOR_KEY,),
    "exchanged-turns": (_DOOR_KEY,),
    "slippery": (_DOOR_KEY, _UNLOCK_PICKUP, _MAZE),
    "dropped-actions": (_DOOR_KEY, _UNLOCK_PICKUP, _MAZE),
    "displaced": (_DOOR_KEY, _MAZE),
    "burdened": (_DOOR_KEY,),
    "repeated-actions": (_DOOR_KEY, _UNLOCK_PICKUP),
    # These two only allow more, so they strike an agent that plays by the usual rules seldom or never.
    "harmless-lava": ("MiniGrid-LavaCrossingS9N2-v0",),
    "long-reach": (_DOOR_KEY,),
}


def shock_evaluation(
    shocks: Sequence[str], episodes: int, first_seed: int, agent: AgentSettings
) -> Evaluation:
    scenarios = tuple(Scenario(env_id, shocks=(shock,)) for shock in shocks for env_id in ENVIRONMENTS[shock])
    return Evaluation(scenarios, episodes, first_seed, agent)


def shock_rows(
    scenarios: Sequence[Scenario], naive: Sequence[Record], monitored: Sequence[Record]
) -> list[Row]:
    rows = []
    for index, scenario in enumerate(scenarios):
        without, ours = ([r.ours for r in records if r.scenario == index] for records in (naive, monitored))
        figures = outcome_figures(ours)
        rows.append(
            {
                "shock": scenario.shocks[0],
                "env": scenario.env_id,
                "naive": outcome_figures(without)["success"],
                "monitored": figures["success"],
                "steps": figures["steps"],
                "episodes": len(ours),
                "unsolvable": figures["unsolvable"],
                "struck": sum(outcome.disturbances > 0 for outcome in ours),
                "reported": sum(outcome.divergences > 0 for outcome in ours),
            }
        )
    return rows
