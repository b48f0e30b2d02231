"""Records episodes from a loop like a user's own."""

from fogplan import Agent, Recorder


def play_recorded(recorder, env, seed=0, actions=None):
    """Play one episode, with `actions` in place of the advice if given. Returns each step's belief."""
    observation, _ = env.reset(seed=seed)
    recorder.reset(seed=seed)
    beliefs, action, reward, script = [], None, None, iter(actions or ())
    while True:
        decision = recorder.act(observation, action, reward=reward)
        beliefs.append(recorder.agent.belief)
        action = next(script, decision.idle_action if decision.action is None else decision.action)
        observation, reward, terminated, truncated, info = env.step(action)
        if terminated or truncated:
            recorder.end_episode(observation, reward, terminated, action, info=info)
            return beliefs


def trace_of(env, seeds=(0,), actions=None, **options):
    recorder = Recorder(Agent(explain=True, costs=True, **options), env)
    for seed in seeds:
        play_recorded(recorder, env, seed, actions)
    return recorder.trace
