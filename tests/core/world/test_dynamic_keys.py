"""What a world file may say of rewards, chance, time, entities and counters."""

import pytest

from fogplan import InvalidInput, World

COUNTER = "counters = { coins = { max = 3 } }\n"


def rule(text):
    return f"rules = [{{ {text} }}]"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (rule('on = "toggle", period = 2, reward = 1'), "only a rule on 'tick'"),
        (rule('on = "toggle", once = true, becomes = "empty"'), "needs 'reward'"),
        (rule('on = "toggle", lasts = 3, reward = 1'), "needs 'becomes'"),
        (rule('on = "toggle", after = 3'), "no effect to delay"),
        (rule('on = "enter", underfoot = true, reward = 1'), "only a rule on 'toggle'"),
        (rule('on = "tick", only = true, reward = 1'), "every rule on 'tick' applies"),
        (rule('on = "step", chance = 0, veers = "left"'), "chance"),
        (rule('on = "dig", becomes = "empty"'), "'dig' is not one of"),
        (rule('on = "tick", adds = { coins = 1 }'), "not listed in 'counters'"),
        (COUNTER + rule('on = "tick", count = { coins = 4 }, reward = 1'), "no value of coins"),
        (COUNTER + rule('on = "tick", sets = { coins = -1 }'), "never below 0"),
        ('rules = [{ on = "step", chance = 0.6 }, { on = "step", chance = 0.6 }]', "add up to 1.2"),
        ('actions = ["forward", "dig"]', "needs a rule with on = 'dig'"),
        ("tiles = { ball = { speed = 0.5 } }", "needs 'moves'"),
        ('noise_action = "left"', "needs 'action_noise'"),
        ("step_reward = -0.01", "only under objective"),
        ('objective = "return"', "needs a 'reward'"),
        ('objective = "return"\nstep_reward = -1\ntiles = { floor = { cost = 2 } }', "not 'cost'"),
    ],
)
def test_a_key_that_cannot_have_an_effect_is_refused(text, message):
    with pytest.raises(InvalidInput, match=message):
        World.parse(text)


@pytest.mark.parametrize(
    "keys",
    [
        {"counters": {f"c{number}": {} for number in range(36)}},
        {"counters": {"coins": {"start": 30_001}}},
        {"rules": [{"on": "tick", "reward": 1, "once": True}] * 31},
        {"rules": [{"on": "toggle", "reward": 1, "after": 10_001}]},
        {"step_reward": 2e6},
        {"step_reward": float("nan")},
    ],
)
def test_a_value_past_its_stated_limit_is_refused(keys):
    with pytest.raises(InvalidInput):
        World(**keys)


def test_a_misspelt_key_gets_a_suggestion_and_an_unrelated_one_does_not():
    with pytest.raises(InvalidInput, match="did you mean 'chance'"):
        World.parse(rule('on = "step", chanse = 0.5'))
    for key in ("probability", "health", "damage", "timer"):
        with pytest.raises(InvalidInput) as refused:
            World.parse(rule(f'on = "step", {key} = 1'))
        assert "did you mean" not in str(refused.value)
