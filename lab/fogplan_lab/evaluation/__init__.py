"""Play many episodes of many environments, whole or in shards."""

from fogplan_lab.evaluation.jobs import FORMAT_VERSION, Evaluation, Record, evaluate
from fogplan_lab.evaluation.shards import as_shard, merge_shards

__all__ = ["FORMAT_VERSION", "Evaluation", "Record", "as_shard", "evaluate", "merge_shards"]
