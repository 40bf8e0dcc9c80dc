"""An evaluation as JSON, and back."""

import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from pathlib import Path, PurePosixPath
from typing import Any

from bss_cli.core.scoring.results import CEILING, IMPROVED, LABELS, Evaluation, Item, Means, Scores, Source
from bss_cli.core.scoring.summary import Statistics, Summary, by_name, overall
from bss_cli.errors import OptionError
from bss_cli.io.datasets import SOURCE_FOLDER
from bss_cli.options.declare import shown
from bss_cli.version import __version__

FORMAT = 1
Json = dict[str, Any]


def render(evaluation: Evaluation, ascii_only: bool = False) -> str:
    document = {
        "format": FORMAT,
        "version": __version__,
        "metric": evaluation.metric,
        "taps": evaluation.taps,
        "channel": evaluation.channel,
        "trim": evaluation.trim,
        "ceiling": CEILING,
        "items": [_item(item) for item in evaluation.items],
        **_means(evaluation.mean),
        "by_name": {name: _summary(summary) for name, summary in by_name(evaluation).items()},
        "overall": _summary(overall(evaluation)),
        "gate": None if evaluation.failures is None else _gate(evaluation),
    }
    return json.dumps(document, indent=1, allow_nan=False, ensure_ascii=ascii_only) + "\n"


def scores_json(item: Item) -> Json:
    """An item that stands alone, as in a separation's report."""
    return {"metric": item.metric, "taps": item.taps, "ceiling": CEILING, **_item(item)}


def _gate(evaluation: Evaluation) -> Json:
    failures = [asdict(failure) for failure in evaluation.failures or ()]
    return {"passed": not failures, "rules": list(evaluation.rules), "failures": failures}


def _summary(summary: Summary) -> Json:
    def columns(statistics: dict[str, Statistics]) -> Json:
        return {
            column: {"count": each.count, "mean": each.mean, "median": each.median, "interval": each.interval}
            for column, each in statistics.items()
        }

    return columns(summary.scores) | ({"difference": columns(summary.differences)} if summary.differences else {})


def _item(item: Item) -> Json:
    mean = item.mean
    return {
        "name": item.name,
        **({"error": item.error} if item.error else {}),
        "sample_rate": item.sample_rate,
        "samples": item.samples,
        "paired_by": item.paired_by,
        "sources": [_source(source, mean.columns) for source in item.sources],
        **_means(mean),
        "spare": list(item.spare),
        "missing": list(item.missing),
        "notes": list(item.notes),
        "warnings": list(item.warnings),
    }


def _source(source: Source, columns: list[str]) -> Json:
    return {
        "name": source.name,
        "reference": source.reference,
        **({"parts": list(source.parts)} if source.parts else {}),
        "estimate": source.estimate,
        "channel": source.channel,
        **_values(source.scores, columns),
        **({"reason": source.reason} if source.reason else {}),
        **_against_mixture(source, columns),
    }


def _means(mean: Means) -> Json:
    return {
        "mean": _values(mean.scores, mean.columns) | _against_mixture(mean, mean.columns),
        "left_out": mean.left_out,
    }


def _against_mixture(scored: Source | Means, columns: list[str]) -> Json:
    if not (scored.mixture and scored.improvement):
        return {}
    return {"mixture": _values(scored.mixture, columns), "improvement": _values(scored.improvement, IMPROVED)}


def _values(scores: Scores, names: Iterable[str]) -> Json:
    return {name: scores[name] for name in names}


def read_baseline(path: Path) -> Evaluation:
    try:
        document = json.loads(path.read_bytes())
        if document["format"] != FORMAT:
            raise ValueError(f"its format is {shown(document['format'])}, and this release reads {FORMAT}")
        metric, taps = document["metric"], document["taps"]
        items = tuple(item_from_json({"metric": metric, "taps": taps, **item}) for item in document["items"])
        return Evaluation(metric, taps, document.get("channel"), document.get("trim", False), items)
    except FileNotFoundError:
        raise OptionError("baseline", f"{path} does not exist; store one first, with --report {path}") from None
    except OSError as error:
        raise OptionError("baseline", f"{path} cannot be read ({error.strerror})") from None
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError, OverflowError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise OptionError("baseline", f"{path} is not a JSON report of bss evaluate: {cause}") from None


def item_from_json(item: Mapping[str, Any]) -> Item:
    """The inverse of `scores_json`. Means are worked out again from the sources."""
    sources = tuple(
        Source(
            source["reference"],
            source["estimate"],
            _scores(source),
            source.get("channel"),
            source.get("reason"),
            _scores(source["mixture"]) if source.get("mixture") else None,
            str(source.get("name") or _stem_name(source["reference"])),
            tuple(source.get("parts", ())),
        )
        for source in item["sources"]
    )
    optional: Json = {key: item.get(key) for key in ("paired_by", "sample_rate", "samples", "error")}
    optional |= {key: tuple(item.get(key, ())) for key in ("spare", "missing", "notes", "warnings")}
    return Item(str(item["name"]), item["metric"], item["taps"], sources, **optional)


def _stem_name(reference: str) -> str:
    """For a report that gives no names: `vocals` from `vocals.wav`, and `s1` from `s1/NAME.wav`."""
    path = PurePosixPath(reference)
    if len(path.parts) == 1:
        return path.stem
    return found[1] if (found := SOURCE_FOLDER.fullmatch(path.parts[0])) else path.parts[0]


def _scores(values: Mapping[str, Any]) -> Scores:
    for name in LABELS:
        if (value := values.get(name)) is not None and not (type(value) in (int, float) and math.isfinite(value)):
            raise ValueError(f"a {name} of {shown(value)} is not a number")
    return Scores(**{name: values.get(name) for name in LABELS})
