"""From the words of a passage to lines on the stems' clock."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from bss_cli.core.transcription.passages import RATE, Passage

MAX_CHARACTERS, MAX_SECONDS = 84, 7.0  # of a subtitle: two rows of 42
SENTENCE_ENDS = tuple(".?!\N{IDEOGRAPHIC FULL STOP}\N{FULLWIDTH QUESTION MARK}\N{FULLWIDTH EXCLAMATION MARK}")
MIN_SECONDS = 0.1


class Word(NamedTuple):
    text: str  # with the space before it, in a script that has spaces
    start: float
    stop: float


class Line(NamedTuple):
    speaker: str
    start: float
    stop: float
    text: str


def lines_of(passage: Passage, words: Iterable[Word], speaker: str) -> Iterator[Line]:
    """A line holds at most one sentence of one turn. The words are timed from the start of the passage's audio."""
    edges = passage.edges

    def span_of(word: Word) -> int:
        """A recogniser's word often takes in the pause before it, so the span that overlaps it most is taken."""
        return int(np.argmax(np.minimum(edges[:, 1], word.stop) - np.maximum(edges[:, 0], word.start)))

    for k, spoken in groupby(words, span_of):
        (first, last), shift = edges[k], passage.spans[k][0] / RATE - edges[k, 0]
        for part in (part for sentence in _sentences(spoken) for part in _subtitles(sentence)):
            start = max(min(part[0].start, last - MIN_SECONDS), first)
            stop = min(max(part[-1].stop, start + MIN_SECONDS), last)
            text = " ".join(_text(part).split())
            if any(map(str.isalnum, text)):
                yield Line(speaker, round(float(start + shift), 2), round(float(stop + shift), 2), text)


def _text(words: Iterable[Word]) -> str:
    return "".join(word.text for word in words)


def _sentences(words: Iterable[Word]) -> Iterator[list[Word]]:
    sentence: list[Word] = []
    for word in words:
        sentence.append(word)
        if word.text.endswith(SENTENCE_ENDS) and len(sentence) > 2:  # so that "Yes." and "Dr." join what follows
            yield sentence
            sentence = []
    if sentence:
        yield sentence


def _subtitles(words: Sequence[Word]) -> Iterator[Sequence[Word]]:
    """A sentence that is too long is cut near its middle, at a comma if there is one."""
    if len(words) == 1 or (len(_text(words)) <= MAX_CHARACTERS and words[-1].stop - words[0].start <= MAX_SECONDS):
        yield words
        return
    cut = min(range(1, len(words)), key=lambda k: abs(k / len(words) - 0.5) - 0.25 * words[k - 1].text.endswith(","))
    yield from _subtitles(words[:cut])
    yield from _subtitles(words[cut:])
