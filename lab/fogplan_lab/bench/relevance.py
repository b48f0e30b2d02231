"""How well a learned ranker tells the candidates that lie on the way to the target."""

from fogplan_lab.bench import Row, Settings
from fogplan_lab.training.recipe import MULTI_ROOM
from fogplan_lab.training.report import compare
from fogplan_ranker.load import checkpoint_named


def measure(settings: Settings) -> list[Row]:
    checkpoint = checkpoint_named(settings.ranker or "learned")
    envs = settings.envs or MULTI_ROOM
    return compare(checkpoint, envs, settings.seeds(50), None, lambda count: None)
