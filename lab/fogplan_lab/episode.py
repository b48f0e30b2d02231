"""The episode driver."""

import shlex
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, cast

import numpy as np

from fogplan.ending import Ending, explain_ending, refusal
from fogplan.trace.episode import Episode
from fogplan_core.belief import Belief
from fogplan_core.errors import InvalidInput
from fogplan_core.limits import DEFAULT_NODE_BUDGET
from fogplan_core.planning import Decision, Response
from fogplan_core.world.model import USUAL_WORLD, World
from fogplan_lab.mispredictions import mispredictions_in
from fogplan_lab.referee import Referee, Transition
from fogplan_lab.shocks.base import Env
from fogplan_lab.truth import is_solvable

if TYPE_CHECKING:
    from fogplan import Agent
    from fogplan.trace.recording import EpisodeRecording


class Expert(Protocol):
    def reset(self) -> None: ...

    def act(self, observation: Any, /, executed_action: int | None = None) -> Decision: ...


@dataclass(frozen=True)
class AgentSettings:
    """How to build an agent, in a form that worker processes can be sent."""

    ranker: str | None = None  # None is the agent's own default
    monitor: bool = True
    connect: str | None = None
    node_budget: int = DEFAULT_NODE_BUDGET
    mission: str | None = None
    world: str | None = None  # a preset or a file
    costs: bool = False
    temperature: float = 0
    observe: str | None = None  # the user's function, as MODULE:FUNCTION

    def load_world(self) -> World:
        return (World.named(self.world) if self.world else USUAL_WORLD).with_registered_names()

    def build(self, **overrides: Any) -> "Agent":
        from minigrid.envs.babyai.core.verifier import use_done_actions

        from fogplan import Agent
        from fogplan_core.world.compiling import WorldAdditions, compile_world

        options: dict[str, Any] = {
            "node_budget": self.node_budget,
            "mission": self.mission,
            "world": self.load_world(),
            "observe": self.observe,
            "costs": self.costs,
            "temperature": self.temperature,
            "done_actions": bool(use_done_actions),
            **overrides,
        }
        if self.connect:
            if self.ranker or not self.monitor:
                raise InvalidInput("connect", "the ranker and the monitor are the server's to choose")
            return Agent.connect(self.connect, **options)
        if self.ranker:
            options["ranker"] = self.ranker
        agent = Agent(monitor=self.monitor, **options)
        tables = compile_world(agent.world, WorldAdditions()).tables
        load_kernels(self.ranker, tables.is_dynamic, tables.is_hierarchical)
        return agent

    def build_to_explain(self) -> "Agent":
        """An agent whose decisions also have the candidates, the prediction and the costs."""
        return self.build(explain=True, costs=True)

    def flags(self) -> str:
        words = [] if self.monitor else ["--no-monitor"]
        for name in ("ranker", "connect", "node_budget", "mission", "world", "temperature", "observe"):
            if getattr(self, name) != getattr(AgentSettings, name):
                words += ["--" + name.replace("_", "-"), str(getattr(self, name))]
        return shlex.join(words)


def load_kernels(ranker: str | None = None, is_dynamic: bool = False, is_hierarchical: bool = False) -> None:
    """Compile or load the kernels of an embedded agent, so that no timed step pays for it.

    Without `is_dynamic`, those of a dynamic world are left until the agent learns that it is in one.
    """
    import fogplan.agent  # noqa: F401 (for its entries)
    import fogplan_monitor.monitor  # noqa: F401
    import fogplan_planner.planner
    from fogplan_core.kernel import warm_up
    from fogplan_ranker.load import DEFAULT_RANKER, load_ranker

    if is_hierarchical:
        import fogplan_planner.hierarchical_step
    elif is_dynamic:
        import fogplan_planner.dynamic_step  # noqa: F401

    load_ranker(ranker or DEFAULT_RANKER)
    warm_up("fogplan")


class Step(NamedTuple):
    observation: Any
    decision: Decision
    action: int  # what was passed to env.step
    next_observation: Any
    reward: float
    terminated: bool
    truncated: bool
    disturbed: bool  # by noise or by a shock
    cpu_ns: int  # of this thread, in the expert alone
    won: bool | None = False  # the verdict, on an episode's last step; None if it cannot be told
    achievements: Mapping[str, Any] | None = None  # the step's `info["achievements"]`


Watcher = Callable[[Decision], None]
Keeper = Callable[[Episode], None]
_UNCALIBRATED = Referee()


def play(
    env: Env,
    expert: Expert,
    seed: int,
    noise: float = 0,
    watch: Watcher | None = None,
    referee: Referee = _UNCALIBRATED,
    recording: "EpisodeRecording | None" = None,
) -> Iterator[Step]:
    """Play one episode. An abstention steps with the world's most harmless action.

    On a share `noise` of the steps a random action runs, and the expert is told which. `watch` sees each
    decision while the environment is still in the state that it was made for. A `recording` needs
    an expert that has a belief.
    """
    observation, _ = env.reset(seed=seed)
    expert.reset()
    # So that an episode is the same whichever were played before it.
    if reseed := getattr(expert, "reseed", None):
        reseed(seed)
    random = np.random.default_rng([seed, 1]) if noise else None
    executed, episode = None, []
    while True:
        started = time.thread_time_ns()
        decision = expert.act(observation, executed_action=executed)
        cpu_ns = time.thread_time_ns() - started
        if watch:
            watch(decision)
        if recording:
            agent = cast("Agent", expert)
            recording.decided(agent.observe(observation), Response(decision, cast(Belief, agent.belief)))
        intended = action = decision.idle_action if decision.action is None else decision.action
        if random and random.random() < noise:
            action = int(random.integers(env.action_space.n))  # type: ignore[attr-defined]
        executed = None if action == decision.action else action
        following, reward, terminated, truncated, info = result = env.step(action)
        disturbed = action != intended or info.get("shocked", False)
        episode.append(Transition(observation, action, float(reward)))
        if recording:
            recording.acted(action, float(reward))
        won = referee.judge(env, expert, episode, result) if terminated or truncated else False
        yield Step(
            observation,
            decision,
            action,
            following,
            float(reward),
            terminated,
            truncated,
            disturbed,
            cpu_ns,
            won,
            info.get("achievements"),
        )
        if terminated or truncated:
            return
        observation = following


@dataclass
class Outcome:
    seed: int
    success: bool = False
    solvable: bool = True  # False if it was proved lost from the start, or lost by a disturbance
    ending: str = ""  # why it failed
    steps: int = 0
    reward: float = 0
    nodes: int = 0
    replans: int = 0
    divergences: int = 0
    disturbances: int = 0
    ranker_fallbacks: int = 0
    cpu_ns: int = 0
    slowest_ns: int = 0
    actions: list[int] = field(default_factory=list)
    judged: bool = True  # False if it cannot be told whether it was won; `success` is then False
    cause: str = ""  # how it ended, in words that are the same for episodes that ended alike
    mispredictions: dict[str, int] = field(default_factory=dict)  # how often each occurred
    achievements: dict[str, bool] = field(default_factory=dict)  # whether each was unlocked

    def count_mispredictions(self, texts: Iterable[str]) -> None:
        for text in texts:
            self.mispredictions[text] = self.mispredictions.get(text, 0) + 1


def run_episode(
    env: Env,
    expert: Expert,
    seed: int,
    noise: float = 0,
    watch: Watcher | None = None,
    referee: Referee = _UNCALIBRATED,
    on_end: Callable[[Step], None] | None = None,
    keep: Keeper | None = None,
    give_up: Callable[[Step], bool] | None = None,
) -> Outcome:
    """Play one episode and total it. `on_end` sees the last step, before a lost episode is replayed.

    With `keep`, the episode is recorded and passed to it. `give_up` sees each step, and may stop the episode.
    """
    outcome, disturbed, ending = Outcome(seed), [], None
    recording = _new_recording(env, seed) if keep else None
    try:
        for step in play(env, expert, seed, noise, watch, referee, recording):
            if step.decision.divergences and outcome.actions:
                outcome.count_mispredictions(mispredictions_in(step.decision, expert, outcome.actions[-1]))
            outcome.actions.append(step.action)
            disturbed.append(step.disturbed)
            outcome.reward += step.reward
            outcome.nodes += step.decision.nodes
            outcome.replans += step.decision.replanned
            outcome.divergences += len(step.decision.divergences)
            outcome.ranker_fallbacks += step.decision.ranker_fallback
            outcome.cpu_ns += step.cpu_ns
            outcome.slowest_ns = max(outcome.slowest_ns, step.cpu_ns)
            if give_up and give_up(step):
                break
    except InvalidInput as error:
        # Later than the first step, the input at fault is of the agent's own making: a map that ran away.
        if not disturbed:
            if preset := getattr(env.unwrapped, "preset", None):
                error.add_note(f"this environment needs --world {preset}")
            raise
        ending = refusal(error)
    ending, is_over = ending or ending_of(step, expert), step.terminated or step.truncated
    if on_end and is_over:
        on_end(step)
    if keep and recording:
        final = _preview(step, expert)
        recording.ended(
            ending, step.won, final and cast("Agent", expert).observe(step.next_observation), final
        )
        if episode := recording.episode():
            keep(episode)
    if is_over:
        _report_to_servers(step, expert)
    if isinstance(step.achievements, Mapping):
        outcome.achievements = {name: bool(count) for name, count in step.achievements.items()}
    outcome.steps, outcome.disturbances = len(disturbed), sum(disturbed)
    outcome.success, outcome.judged = bool(step.won), step.won is not None
    outcome.cause, outcome.ending = ending.summary, "" if step.won else str(ending)
    if ending.misprediction:
        outcome.count_mispredictions([ending.misprediction])
    if outcome.judged and not outcome.success:
        killed = step.terminated and step.disturbed
        provable = _plays_as_minigrid(env, expert)
        outcome.solvable = not killed and (
            not provable or _was_winnable(env, seed, outcome.actions, disturbed)
        )
    return outcome


def _new_recording(env: Env, seed: int) -> "EpisodeRecording":
    # Imported here, so that only a run that records loads pydantic.
    from fogplan.trace.recording import EpisodeRecording

    return EpisodeRecording(env, seed)


def ending_of(last: Step, expert: Any) -> Ending:
    """Why an episode ended. `expert` has not been told of its `last` step."""

    def beliefs() -> tuple[Belief, Belief] | None:
        final = _preview(last, expert)
        return (expert.belief, final.belief) if final else None

    return explain_ending(last.decision, last.action, last.won, last.terminated, last.truncated, beliefs)


def _preview(last: Step, expert: Any) -> Response | None:
    """What the expert makes of the last observation; None if it has no belief, or refuses that one."""
    with suppress(InvalidInput):
        return expert.preview(last.next_observation, last.action) if hasattr(expert, "preview") else None
    return None


def _report_to_servers(last: Step, expert: Any) -> None:
    """Send a remote agent's outcome, for its servers' metrics."""
    if getattr(expert, "is_remote", False):
        with suppress(InvalidInput):
            expert.end_episode(
                last.next_observation, last.reward, last.terminated, last.action, success=last.won
            )


def _plays_as_minigrid(env: Env, expert: Expert) -> bool:
    """Whether the unsolvability proof applies: it knows only MiniGrid's rules and the level's own mission."""
    if (belief := getattr(expert, "belief", None)) is None:
        return True
    own = belief.world.declared
    is_told = bool(belief.goal.stages) and not getattr(env.unwrapped, "mission", "")
    return own.base == "minigrid" and not (own.tiles or own.rules or own.actions or is_told)


def _was_winnable(env: Env, seed: int, actions: list[int], disturbed: list[bool]) -> bool:
    """Whether a lost episode counts against the expert. It is replayed to find what led into the dead end."""
    # A long stride is a rule that the agent can learn, so a dead end that it strides into is its own.
    still_solvable = is_solvable(env, by_stride=False)
    env.reset(seed=seed)
    # A fatal action may clear the way, so the end of an episode says nothing of its start.
    if not is_solvable(env) or still_solvable:
        return is_solvable(env)
    for action, excused in zip(actions, disturbed, strict=True):
        env.step(action)
        if not is_solvable(env, by_stride=False):
            return not excused
    return True
