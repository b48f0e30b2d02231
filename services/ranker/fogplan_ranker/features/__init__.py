"""What a model is told of each candidate."""

from fogplan_ranker.features.rows import FEATURE_COUNT, FEATURE_NAMES, FEATURE_VERSION, Features

__all__ = ["FEATURE_COUNT", "FEATURE_NAMES", "FEATURE_VERSION", "Features"]
