import json
import re
from itertools import accumulate

import gymnasium as gym
import pytest
from minigrid.wrappers import FullyObsWrapper

from fogplan import InvalidInput
from fogplan.text import ACTION_NAMES, describe_view
from fogplan_lab.datasets.chat_samples import count_tokens
from fogplan_lab.worlds import from_picture
from lab.datasets import LOCAL

BOSS = "BabyAI-BossLevel-v0"


@pytest.fixture
def chats(fogplan, tmp_path):
    def run(level, episodes, *arguments, fails=False):
        path = tmp_path / "chats.jsonl"
        said = fogplan("collect", level, "--episodes", episodes, "--jsonl", path, *arguments, fails=fails)
        return said if fails else list(map(json.loads, path.read_text().splitlines()))

    return run


def test_a_view_in_words():
    env = from_picture("######\n#k...#\n#>..L#\n#.~..#\n######", mission="pick up the yellow key")
    assert describe_view(env.reset(seed=0)[0], with_mission=True).splitlines() == [
        "Mission: pick up the yellow key",
        "You face east.",
        "You hold nothing.",
        "You see a yellow key 1 step left.",
        "You see a wall 0 to 4 steps ahead and 2 steps left.",
        "You see a wall 0 to 4 steps ahead and 2 steps right.",
        "You see lava 1 step ahead and 1 step right.",
        "You see a locked yellow door 3 steps ahead.",
        "You see a wall 4 steps ahead and 2 steps left to 2 steps right.",
        "You see open ground 1 step left to 1 step right.",
        "You see open ground 0 to 3 steps ahead and 0 to 1 step left.",
        "You see open ground 2 to 3 steps ahead and 1 step left to 1 step right.",
    ]
    with pytest.raises(InvalidInput, match="own view"):
        describe_view(FullyObsWrapper(gym.make("MiniGrid-Empty-5x5-v0")).reset()[0])


def test_the_chats_tell_the_simulators_truth_and_replay_to_a_win(chats):
    env, held, overridden = gym.make(BOSS), 0, 0
    for chat in chats(BOSS, 4, "--noise", 0.1):
        system, *turns = chat["messages"]
        assert [each["role"] for each in chat["messages"][:4]] == ["system", "user", "assistant", "user"]
        assert all(name in system["content"] for name in ACTION_NAMES)
        obs, _ = env.reset(seed=chat["seed"])
        world, prompts = env.unwrapped, [each["content"] for each in turns[::2]]
        assert prompts[0] == describe_view(obs, with_mission=True)
        for prompt, answer, following in zip(prompts, turns[1::2], [*prompts[1:], ""], strict=True):
            assert prompt.endswith(describe_view(obs))
            for colour, kind, where in re.findall(r"see an? (?:\w+ )?(\w+) (ball|box|key|door) (.*)", prompt):
                steps = {way: int(count) for count, way in re.findall(r"(\d) steps? (\w+)", where)}
                right = steps.get("right", 0) - steps.get("left", 0)
                thing = world.grid.get(
                    *world.agent_pos + steps.get("ahead", 0) * world.dir_vec + right * world.right_vec
                )
                assert (thing.color, thing.type) == (colour, kind)
            if world.carrying:
                held += 1
                assert f"hold a {world.carrying.color} {world.carrying.type}." in prompt
            sentence, advised = answer["content"].split("\nAction: ")
            instead = re.match(r"Another action ran instead: (.*)\.", following)
            overridden += bool(instead)
            obs, reward, terminated, _, _ = env.step(ACTION_NAMES.index(instead[1] if instead else advised))
            assert sentence
        assert terminated and reward == chat["return"] > 0
    assert held and overridden


def test_an_abstention_is_not_written_as_a_turn(chats):
    (chat,) = chats("MiniGrid-Playground-v0", 1, "--env-arg", "max_steps=2", "--keep-failures")
    assert chat["messages"][2]["content"].endswith("Action: none")
    assert chat["messages"][3]["content"].startswith("Another action ran instead: turn left.")


def test_a_file_is_replaced_only_on_request_and_bad_options_are_refused(chats, fogplan, tmp_path):
    chats(LOCAL, 1)
    assert "--overwrite" in chats(LOCAL, 2, fails=True)
    assert "--dataset" in chats(LOCAL, 2, "--overwrite", "--view", "pixels", fails=True)
    assert "one of" in chats(LOCAL, 2, "--overwrite", "--dataset", "a-v0", fails=True)
    assert ".jsonl" in fogplan("collect", LOCAL, "--episodes", 1, "--jsonl", tmp_path / "a.csv", fails=True)
    assert len(chats(LOCAL, 2, "--overwrite")) == 2


@pytest.mark.parametrize("kind", ["hdf5", "parquet"])
def test_a_dataset_stores_the_same_sentences_on_request(chats, collect, kind):
    said = [each["content"].split("\n")[0] for each in chats(LOCAL, 2)[1]["messages"][2::2]]
    stored = collect(LOCAL, 2, "--sentences", "--format", kind)[1].infos["sentence"]
    assert [each.decode() if kind == "hdf5" else each for each in stored] == [*said, ""]


def test_samples_fit_their_limit_and_hold_every_step_once(chats):
    whole, samples = chats(BOSS, 3), chats(BOSS, 3, "--overwrite", "--max-tokens", 1024)
    assert len(samples) > len(whole)
    for sample in samples:
        messages = [(each["role"], each["content"]) for each in sample["messages"]]
        assert count_tokens(messages) <= 1024
        assert messages[0][0] == "system" and messages[1][1].startswith("Mission: ")
    for chat in whole:
        parts = [sample for sample in samples if sample["seed"] == chat["seed"]]
        assert [each for part in parts for each in part["messages"][2::2]] == chat["messages"][2::2]
        lengths = [len(part["messages"]) // 2 for part in parts]
        assert [part["first_step"] for part in parts] == [0, *accumulate(lengths[:-1])]
    assert "one step needs" in chats(BOSS, 1, "--overwrite", "--max-tokens", 50, fails=True)


def test_a_sample_remembers_the_cue_and_the_answer_names_it(chats):
    env, checked = gym.make("MiniGrid-MemoryS13-v0"), 0
    for sample in chats("MiniGrid-MemoryS13-v0", 4, "--max-tokens", 500):
        env.reset(seed=sample["seed"])
        cue = env.unwrapped.grid.get(1, 5).type
        prompt, answer = (each["content"] for each in sample["messages"][1:3])
        if "because it matches" in answer:
            assert f"the cue, the {cue} in the room" in answer
            assert len(re.findall(f"You (?:remember|see) a green {cue}", prompt)) == 2
            checked += 1
    assert checked
