"""The monitor: compares what was predicted with what was seen."""
