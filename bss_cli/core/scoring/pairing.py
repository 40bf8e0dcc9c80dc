"""Which estimate goes with which reference."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from bss_cli.core.kernels.arrays import Array


def by_name(references: Sequence[str], estimates: Sequence[str]) -> list[int] | None:
    """Each reference's namesake, if each has just one and the names are more than one word with a number."""
    wanted, offered = ([unicodedata.normalize("NFC", n).casefold() for n in side] for side in (references, estimates))
    patterns = {re.sub(r"\d+", "", name) for name in wanted}
    numbered = len(patterns) == 1 and not patterns.intersection(wanted)
    if numbered or any(wanted.count(name) != 1 or offered.count(name) != 1 for name in wanted):
        return None
    return [offered.index(name) for name in wanted]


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
