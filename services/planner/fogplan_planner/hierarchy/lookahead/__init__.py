"""A sampled lookahead near hostile entities. It chooses to go on, to fight, to flee or to wall off."""
