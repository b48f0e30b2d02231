"""Carries a belief over one step: the view read and merged, things followed, the goal advanced."""
