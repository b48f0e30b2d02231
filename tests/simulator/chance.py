"""Sampling and exact enumeration of a random function.

Such a function takes `draw`, which maps a list of probabilities to the index of the one that came up.
"""


def sampler(dice):
    """A `draw` that samples with a `random.Random`."""
    return lambda chances: dice.choices(range(len(chances)), chances)[0]


def happens(draw, chance):
    return chance >= 1 or draw((chance, 1 - chance)) == 0


def uniform(draw, options):
    return options[draw([1 / len(options)] * len(options))] if len(options) > 1 else options[0]


def distribution(function):
    """Each (probability, result) of `function(draw)`, by running it once for every sequence of draws."""
    results, pending = [], [((), 1.0)]

    def draw(chances):
        nonlocal script, probability, position
        if position == len(script):
            pending.extend(
                ((*script, index), probability * chance)
                for index, chance in enumerate(chances)
                if chance > 1e-12
            )
            script, probability = pending.pop()
        position += 1
        return script[position - 1]

    while pending:
        (script, probability), position = pending.pop(), 0
        result = function(draw)
        results.append((probability, result))
    return results
