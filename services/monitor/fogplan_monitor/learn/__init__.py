"""The learner: a function from observed transitions to the rows that a user could have declared.

`step` reads a transition as events, and `proposals` lists the effects of those that could explain it.
`induction` chooses among them by one score. `online` does this during an episode.
"""
