"""What other processes do in test_concurrency.py. They must be able to import it."""

from tests.support import gammas


def add_each(index, prefix, count):
    names = [f"{prefix}{number}" for number in range(count)]
    for seed, name in enumerate(names):
        index.add(gammas(1, seed), ids=name)
    return names


def replace_pairs(index, rounds):
    for number in range(rounds):
        index.add(gammas(2, number), ids=["0", "199"], metadata={"round": number})
        if number % 3 == 0:
            index.compact()
