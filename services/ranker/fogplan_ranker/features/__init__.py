"""The features from which a model scores each candidate."""

from fogplan_ranker.features.rows import FEATURE_COUNT, FEATURE_NAMES, FEATURE_VERSION, Features

__all__ = ["FEATURE_COUNT", "FEATURE_NAMES", "FEATURE_VERSION", "Features"]
