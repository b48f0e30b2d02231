"""`fogplan learn`."""

from pathlib import Path
from typing import Annotated

import typer

from fogplan_cli import options

# Seeds for the trial at the end lie this far beyond those that were learned on.
_FRESH = 1_000_000


def learn(
    env_id: options.EnvArgument,
    out: Annotated[
        Path, typer.Option("--out", help="The world file to write.", metavar="FILE", dir_okay=False)
    ],
    episodes: options.Episodes = 20,
    seed: options.Seed = 0,
    trials: Annotated[int, options.option("--trials", "Fresh episodes to try the file on.", min=1)] = 20,
    world: options.WorldName = None,
    mission: options.Mission = None,
    env_arg: options.EnvArgs = None,
    shock: options.Shocks = None,
) -> None:
    """Learn an environment's rules and goal by experiment, and write them as a world file."""
    from fogplan import Agent, InvalidInput, World
    from fogplan.learning import Student, play
    from fogplan_cli.output import progress_bar
    from fogplan_lab.findings import describe_findings
    from fogplan_lab.scenario import Scenario, find_environment

    if not out.absolute().parent.is_dir():
        raise InvalidInput("out", f"there is no folder {out.parent}")
    env = Scenario(find_environment(env_id), tuple(env_arg or ()), tuple(shock or ())).make()
    student, won = Student(env, world, mission), 0
    with progress_bar(episodes) as advance:
        for played in student.study(episodes, seed):
            won += bool(played.won)
            advance(1)
    student.agent.world.save(out)
    print(f"Won {won} of {episodes} episodes while learning.", describe_findings(student.agent), sep="\n")
    try:
        expert = Agent(world=World.load(out), mission=mission)
        fresh = sum(bool(play(env, expert, seed + _FRESH + trial).won) for trial in range(trials))
        print(f"With {out}, it wins {fresh} of {trials} fresh episodes.")
    except InvalidInput as error:
        print(f"With {out}, it cannot play yet: {error}")
