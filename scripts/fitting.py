"""Fits a `Classifier` by maximum likelihood with a Gaussian prior, which leaves its odds calibrated."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.kernels.classifier import Classifier, Cues


def fit_classifier(
    cues: Cues, labels: Array, weights: Array | None = None, *, units: int = 0, prior: float = 1.0, members: int = 1
) -> Classifier:
    """Each cue has a value per case, and `labels` are the cases' classes, from 0. With no `units`, it is logistic.

    `prior` is the precision of each weight, against a log-likelihood in which a case counts as its `weights` say.
    The logits are the mean of so many `members`, each fitted from another start, which steadies them on rare cases.
    """
    limits = np.percentile(np.array(list(cues.values()), float), (0.2, 99.8), axis=1) + np.array([[0], [1e-9]])
    truth, width = np.eye(int(labels.max()) + 1)[labels.astype(int)], len(cues) + 1
    model = Classifier(list(cues), limits, np.zeros((width, units)), np.zeros((width + units, truth.shape[1])))
    x, weight = model.inputs(cues), (np.ones(len(labels)) if weights is None else weights)[:, None]

    def parts(flat: Array) -> tuple[Array, Array]:
        return flat[: model.hidden.size].reshape(model.hidden.shape), flat[model.hidden.size :].reshape(
            width + units, -1
        )

    def cost(flat: Array) -> tuple[float, Array]:
        hidden, output = parts(flat)
        inner = np.tanh(x @ hidden)
        seen = np.hstack([x, inner])
        logs = log_softmax(seen @ output, 1)
        error = weight * (np.exp(logs) - truth)
        gradient = np.append(x.T @ (error @ output[width:].T * (1 - inner**2)), seen.T @ error)
        return prior * flat @ flat / 2 - np.sum(weight * truth * logs), gradient + prior * flat

    starts = np.random.default_rng(0).normal(0, 0.2, (members, model.hidden.size + model.output.size))
    fits = (minimize(cost, start, jac=True, method="L-BFGS-B", options={"maxiter": 600}).x for start in starts)
    hidden, outputs = zip(*map(parts, fits), strict=True)
    output = np.vstack([sum(each[:width] for each in outputs), *(each[width:] for each in outputs)]) / members
    return replace(model, hidden=np.hstack(hidden), output=output)


def save_classifier(model: Classifier, path: Path) -> None:
    """As JSON, with a line per field."""
    arrays = {name: value.round(5).tolist() for name, value in vars(model).items() if name != "cues"}
    arrays["limits"] = model.limits.tolist()
    lines = [f"{json.dumps(name)}: {json.dumps(value)}" for name, value in ({"cues": model.cues} | arrays).items()]
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")
