"""`fogplan learn`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fogplan_cli import options
from fogplan_core.errors import FogplanError, InvalidInput
from fogplan_core.files import check_output, would_replace

if TYPE_CHECKING:
    pass

# Seeds for the trial at the end lie this far beyond those that were learned on.
_FRESH = 1_000_000


def learn(
    out: Annotated[
        Path, typer.Option("--out", help="The world file to write.", metavar="FILE", dir_okay=False)
    ],
    env_id: Annotated[
        str | None, typer.Argument(metavar="[ENV]", help="A Gymnasium id, or module:id for your own.")
    ] = None,
    dataset: Annotated[
        str | None,
        typer.Option("--dataset", help="Learn from this Minari dataset, with no ENV.", metavar="ID"),
    ] = None,
    overwrite: options.OverwriteFile = False,
    episodes: Annotated[
        int | None, options.option("--episodes", "How many to play (20), or to read (all).", min=1)
    ] = None,
    seed: options.Seed = 0,
    trials: Annotated[int, options.option("--trials", "Fresh episodes to try the file on.", min=1)] = 20,
    world: options.WorldName = None,
    observe: options.Observe = None,
    success: options.Success = None,
    mission: options.Mission = None,
    env_arg: options.EnvArgs = None,
    shock: options.Shocks = None,
    trace: options.TraceFile = None,
    html: options.PageFile = None,
    traces_per_cause: options.TracesPerCause = 5,
) -> None:
    """Learn a world's rules and goal, by experiment or from a dataset, and write them as a world file."""
    check_output("out", out, overwrite)
    if dataset is not None:
        given = {
            "ENV": env_id,
            "--success": success,
            "--env-arg": env_arg,
            "--shock": shock,
            "--trace": trace,
            "--html": html,
        }
        if extra := next((name for name, value in given.items() if value), None):
            raise InvalidInput("dataset", f"it is learned from with no environment, so leave out {extra}")
        _learn_from_dataset(dataset, out, overwrite, episodes, world, mission, observe)
        return
    if env_id is None:
        raise InvalidInput("ENV", "give an environment to play, or --dataset")

    from fogplan import Agent, Recorder, World
    from fogplan.learning.experimenter import Experimenter
    from fogplan.success import load_test
    from fogplan_cli.output import progress_bar
    from fogplan_cli.traces import TraceOutput
    from fogplan_lab.referee import Referee
    from fogplan_lab.scenario import Scenario, find_environment
    from fogplan_lab.world_trials import failures_in

    output = TraceOutput(trace, html, overwrite, traces_per_cause, others=[out])
    env = Scenario(find_environment(env_id), tuple(env_arg or ()), tuple(shock or ())).make()
    experimenter, results = Experimenter(env, world, mission, success, output.is_wanted, observe), []
    recorder = Recorder(experimenter.agent, env) if output.is_wanted else None
    with progress_bar(episodes or 20) as advance:
        for result in experimenter.train(episodes or 20, seed, recorder):
            results.append(result)
            if recorder:
                output.keep(recorder.trace.episodes[-1])
                recorder.clear()
            advance(1)
    learned = experimenter.learner.result()
    print(
        _summary(learned.report.verdicts, sum(each.is_experiment for each in results)),
        learned.report,
        sep="\n",
    )

    # Evaluate the world as read back from its text, which is what the file's user gets.
    expert = Agent(
        world=World.parse(str(learned)),
        mission=mission,
        observe=observe,
        explain=output.is_wanted,
        costs=output.is_wanted,
    )
    seeds, history = range(seed + _FRESH, seed + _FRESH + trials), experimenter.learner.reward_history
    failures = failures_in(env, expert, seeds, Referee(load_test(success), lambda: history), output.keeper)
    wins = trials - failures.total()
    is_written = bool(wins) or not would_replace(out)
    if is_written:
        check_output("out", out, overwrite)
        learned.save(out)
    output.write()
    if not wins:
        ((cause, count),) = failures.most_common(1)
        fate = f"it is in {out}, to be corrected" if is_written else f"{out} is left as it was"
        raise FogplanError(
            f"the learned world wins 0 of {trials} fresh episodes; {fate}. In {count}: {cause}"
        )
    print(f"With {out}, it wins {wins} of {trials} fresh episodes.")


def _summary(verdicts: tuple[bool | None, ...], experiments: int) -> str:
    unknown = f"; {verdicts.count(None)} had no verdict, which --success would give" * (None in verdicts)
    won = f"Won {verdicts.count(True)} of {len(verdicts)} episodes while learning"
    return f"{won}, and spent {experiments} on experiments{unknown}."


def _learn_from_dataset(
    dataset: str,
    out: Path,
    overwrite: bool,
    episodes: int | None,
    world: str | None,
    mission: str | None,
    observe: str | None,
) -> None:
    from fogplan_lab.datasets.learning import learn_from_dataset

    learned = learn_from_dataset(dataset, episodes, world, mission, observe)
    verdicts = learned.report.verdicts
    print(
        f"Read {len(verdicts)} episodes, of which {verdicts.count(True)} were won.", learned.report, sep="\n"
    )
    check_output("out", out, overwrite)
    learned.save(out)
    print(f"Wrote {out}. No environment was at hand to try it in.")
