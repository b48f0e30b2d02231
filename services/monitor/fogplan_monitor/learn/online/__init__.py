"""Learns during an episode, from the steps that the monitor diagnoses.

`reading` turns such a step into examples, and `revision` adds them to the belief's `evidence`. The monitor
sees no step that went as predicted, so the belief's `tried_events` stand in for those.
"""
