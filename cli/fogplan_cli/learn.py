"""`fogplan learn`."""

from pathlib import Path
from typing import Annotated

import typer

from fogplan_cli import options
from fogplan_core.files import check_output, would_replace

# Seeds for the trial at the end lie this far beyond those that were learned on.
_FRESH = 1_000_000


def learn(
    env_id: options.EnvArgument,
    out: Annotated[
        Path, typer.Option("--out", help="The world file to write.", metavar="FILE", dir_okay=False)
    ],
    overwrite: options.OverwriteFile = False,
    episodes: options.Episodes = 20,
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
    """Learn an environment's rules and goal by experiment, and write them as a world file."""
    check_output("out", out, overwrite)

    from fogplan import Agent, FogplanError, Recorder, World
    from fogplan.learning import WorldLearner
    from fogplan.success import load_test
    from fogplan_cli.output import progress_bar
    from fogplan_cli.traces import TraceOutput
    from fogplan_lab.findings import describe_findings, describe_meanings
    from fogplan_lab.referee import Referee
    from fogplan_lab.scenario import Scenario, find_environment
    from fogplan_lab.world_trials import failures_in

    output = TraceOutput(trace, html, overwrite, traces_per_cause, others=[out])
    env = Scenario(find_environment(env_id), tuple(env_arg or ()), tuple(shock or ())).make()
    learner, verdicts = WorldLearner(env, world, mission, success, output.is_wanted, observe), []
    recorder = Recorder(learner.agent, env) if output.is_wanted else None
    given = learner.agent.world.parts.encoding
    with progress_bar(episodes) as advance:
        for played in learner.train(episodes, seed, recorder):
            verdicts.append(played.won)
            if recorder:
                output.keep(recorder.trace.episodes[-1])
                recorder.clear()
            advance(1)
    unknown = f"; {verdicts.count(None)} had no verdict, which --success would give" * (None in verdicts)
    print(f"Won {verdicts.count(True)} of {episodes} episodes while learning{unknown}.")
    findings = learner.findings()
    print(describe_findings(findings.agent, given) + describe_meanings(findings.meanings))

    # Evaluate the world as read back from its text, which is what the file's user gets.
    learned, history = findings.world, learner.agent.reward_history
    expert = Agent(
        world=World.parse(str(learned)),
        mission=mission,
        observe=observe,
        explain=output.is_wanted,
        costs=output.is_wanted,
    )
    seeds = range(seed + _FRESH, seed + _FRESH + trials)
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
