"""`fogplan run`."""

import json
from pathlib import Path
from typing import Annotated

from fogplan_cli import options
from fogplan_cli.options import option
from fogplan_core.limits import DEFAULT_NODE_BUDGET

_ANIMATIONS = ".gif", ".png", ".webp"


def run(
    env: options.EnvArgument,
    seed: options.Seed = 0,
    episodes: options.Episodes = 1,
    env_args: options.EnvArgs = None,
    shocks: options.Shocks = None,
    noise: options.Noise = 0,
    temperature: options.Temperature = 0,
    wfc_patterns: options.WfcPatterns = None,
    connect: options.Connect = None,
    ranker: options.RankerName = None,
    monitor: options.Monitored = True,
    node_budget: options.NodeBudget = DEFAULT_NODE_BUDGET,
    mission: options.Mission = None,
    world: options.WorldName = None,
    observe: options.Observe = None,
    success: options.Success = None,
    watch: Annotated[bool, option("--watch", "Show the world beside the belief, step by step.")] = False,
    delay: Annotated[float, option("--delay", "Seconds a step, with --watch.", min=0, max=60)] = 0.08,
    gif: Annotated[
        Path | None, option("--gif", "Save that view as .gif, .png or .webp.", dir_okay=False)
    ] = None,
    trace: options.TraceFile = None,
    html: options.PageFile = None,
    overwrite: options.OverwriteFile = False,
    workers: Annotated[int, option("--workers", "Processes, unless the episodes are drawn.", min=1)] = 1,
    as_json: options.AsJson = False,
) -> None:
    """Play episodes of one environment."""
    from dataclasses import asdict
    from functools import partial

    from fogplan_cli.output import print_table
    from fogplan_cli.traces import TraceOutput
    from fogplan_cli.viewer import Viewer
    from fogplan_lab.calibration import referee_for
    from fogplan_lab.episode import AgentSettings
    from fogplan_lab.evaluation import FORMAT_VERSION
    from fogplan_lab.evaluation.jobs import play_seed
    from fogplan_lab.evaluation.summary import outcome_figures
    from fogplan_lab.scenario import Scenario, find_environment
    from fogplan_lab.workers import in_order

    output = TraceOutput(trace, html, overwrite, others=[gif])
    if gif:
        options.check_picture("gif", gif, _ANIMATIONS, overwrite)
        from fogplan_lab.rendering.animation import save_animation
    scenario = Scenario(
        find_environment(env), tuple(env_args or ()), tuple(shocks or ()), wfc_patterns, success
    )
    settings = AgentSettings(
        ranker, monitor, connect, node_budget, mission, world, temperature=temperature, observe=observe
    )
    seeds = range(seed, seed + episodes)
    if watch or gif:
        with scenario.make() as level, settings.build_to_explain() as agent:
            viewer = Viewer(level, agent, delay if watch else None, on_stderr=as_json, keep_scenes=bool(gif))
            referee = referee_for(scenario, settings)
            outcomes = [viewer.play(each, noise, referee, output.keeper) for each in seeds]
        if gif:
            save_animation(viewer.scenes, gif)
    else:
        outcomes, work = [], partial(play_seed, scenario, settings, noise, output.is_wanted)
        for outcome, traces in in_order(work, seeds, min(workers, episodes)):
            outcomes.append(outcome)
            output.episodes += traces
    output.write()

    total = outcome_figures(outcomes)
    if as_json:
        report = {"env": scenario.env_id, "total": total, "episodes": [asdict(each) for each in outcomes]}
        print(json.dumps({"format": FORMAT_VERSION, **report}))
        return
    fallbacks = ["ranker_fallbacks"] if connect else []
    columns = "seed", "success", "steps", "reward", "nodes", "replans", "divergences", *fallbacks, "ending"
    rows = [
        asdict(each) | {"success": each.success if each.judged else None, "ending": each.ending or each.cause}
        for each in outcomes
    ]
    print_table([{name: row[name] for name in columns} for row in rows])
    if total["successes"] is None:
        print(f"{scenario.env_id}: mean return {total['return']:.3f}", options.NO_VERDICT, sep="\n")
        return
    unsolvable = f", {total['unsolvable']} unsolvable" if total["unsolvable"] else ""
    print(f"{scenario.env_id}: {total['successes']} of {episodes} solved{unsolvable}")
