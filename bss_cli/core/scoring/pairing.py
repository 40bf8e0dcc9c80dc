"""Which estimate goes with which reference."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from bss_cli.core.kernels.arrays import Array

Pairs = dict[int, int]  # the index of each reference's estimate

JUST_A_NUMBER = re.compile(r"(s|source|spk|speaker|talker)?[ _-]?\d+")


def name_key(name: str) -> str:
    """What two names for one stem have in common."""
    key = unicodedata.normalize("NFC", name).casefold()
    return "no_vocals" if key == "accompaniment" else key


def numbered(names: Sequence[str]) -> list[bool]:
    """Which names say only where a source comes in a list, so that a namesake need not be the same source."""
    keys = list(map(name_key, names))
    patterns = {re.sub(r"\d+", "", key) for key in keys}
    one_series = len(patterns) == 1 and not patterns.intersection(keys)
    return [one_series or bool(JUST_A_NUMBER.fullmatch(key)) for key in keys]


def by_name(references: Sequence[str], estimates: Sequence[str], trust_numbers: bool = False) -> Pairs:
    """The references that have exactly one namesake among the estimates."""
    wanted, offered = list(map(name_key, references)), list(map(name_key, estimates))
    return {
        k: offered.index(key)
        for k, (key, is_numbered) in enumerate(zip(wanted, numbered(references), strict=True))
        if wanted.count(key) == offered.count(key) == 1 and (trust_numbers or not is_numbered)
    }


def completed(pairs: Pairs, worth: Array) -> Pairs:
    """`pairs`, and as many more as can be made, with the greatest sum of `worth[reference, estimate]`."""
    rows = [k for k in range(worth.shape[0]) if k not in pairs]
    columns = [j for j in range(worth.shape[1]) if j not in pairs.values()]
    rest = worth[np.ix_(rows, columns)]
    if len(rows) <= len(columns):
        return pairs | {k: columns[j] for k, j in zip(rows, best_assignment(rest), strict=True)}
    return pairs | {rows[k]: j for j, k in zip(columns, best_assignment(rest.T), strict=True)}


def best_assignment(worth: Array) -> list[int]:
    """A column for each row, none twice, with the greatest sum: the Hungarian method, by shortest augmenting paths.

    scipy has it, but takes longer to import than a short item takes to score.
    """
    rows, columns = worth.shape
    row_price, column_price = np.zeros(rows), np.zeros(columns + 1)
    holder = np.full(columns + 1, -1)  # the row that has each column; the last column is where a search starts
    for row in range(rows):
        column, holder[-1] = columns, row
        distance, previous = np.full(columns + 1, np.inf), np.full(columns + 1, columns)
        reached = np.zeros(columns + 1, bool)
        while holder[column] >= 0:
            reached[column] = True
            through = np.append(-worth[holder[column]], np.inf) - row_price[holder[column]] - column_price
            nearer = ~reached & (through < distance)
            distance[nearer], previous[nearer] = through[nearer], column
            column = int(np.where(reached, np.inf, distance).argmin())
            step = distance[column]
            row_price[holder[reached]] += step
            column_price[reached] -= step
            distance[~reached] -= step
        while column != columns:
            holder[column], column = holder[previous[column]], previous[column]
    return [int(np.flatnonzero(holder[:-1] == row)[0]) for row in range(rows)]
