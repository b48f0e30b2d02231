"""Plans in a world with rewards, chance, time, entities or counters, as a Markov decision process."""
