"""Whether fogplan or BabyAIBot is the better teacher."""

from fogplan_core.errors import InvalidInput
from fogplan_lab.bench import Row, Settings
from fogplan_lab.bench.lessons import compare_teachers
from fogplan_lab.episode import AgentSettings, Expert
from fogplan_lab.evaluation.bot import Bot, bot_plays
from fogplan_lab.scenario import Scenario


def measure(settings: Settings) -> list[Row]:
    rows = []
    for env_id in settings.envs or ("BabyAI-GoToLocal-v0",):
        with Scenario(env_id).make() as env, AgentSettings(settings.ranker).build() as agent:
            if not bot_plays(env):
                raise InvalidInput("env", f"BabyAIBot cannot play {env_id}")
            teachers: dict[str, Expert] = {"fogplan": agent, "BabyAIBot": Bot(env)}
            rows += compare_teachers(env_id, env, teachers, settings.seeds(5000))
    return rows
