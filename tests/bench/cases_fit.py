"""Mixing 58 correlated candidate scores in 116,000 people, beside R. Loading is not counted."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from harness import Bench, agree, case, dataset, program

PEOPLE, CANDIDATES = 116_000, 58
PEER = ["Rscript", Path(__file__).with_name("selection.R")]


def simulate(folder: Path) -> None:
    """Scores of eleven related traits, half of them with an effect, and about 5% cases."""
    random = np.random.default_rng(1)
    traits = 0.5 * random.normal(size=PEOPLE) + 0.6 * random.normal(size=(11, PEOPLE))
    scores = traits[np.arange(CANDIDATES) % 11] + 0.6 * random.normal(size=(CANDIDATES, PEOPLE))
    effects = random.normal(0.02, 0.06, CANDIDATES) * (np.arange(CANDIDATES) % 2)
    cases = random.logistic(size=PEOPLE) < effects @ scores - 3.2
    np.vstack([cases, scores]).tofile(folder / "candidates.f64")


def problem() -> list[object]:
    """The arguments that name the data to both sides."""
    return [dataset("candidates.f64", simulate), PEOPLE, CANDIDATES, 0]


@case("fit-ensemble")
def fit_ensemble(bench: Bench) -> None:
    """Ten-fold cross-validation on AUC, at the ends and the middle of the mixing ratios."""
    for mixing in (0, 0.4, 1):
        peer = bench.peer("cv.glmnet", f"glmnet-{mixing}", [*PEER, *problem(), "choose", mixing])
        ours = bench.ours([program("selection"), *problem(), bench.threads, "choose", mixing])
        if peer:
            agree("best AUC", float(ours.output.split()[2]), float(peer.output.split()[1]), 2e-4)
        bench.report(f"elastic net, mixing {mixing}", ours.inner(), peer and peer.inner(), 10)


@case("fit-stepwise")
def fit_stepwise(bench: Bench) -> None:
    """stepAIC would take many minutes, so its total is extrapolated from a fit of the final model.

    That is the smallest model on the way, and only the drops are counted, which flatters the peer.
    """
    ours = bench.ours([program("selection"), *problem(), bench.threads, "stepwise"]).inner()
    steps, aic, _, *coefficients = map(float, ours.output.split()[1:])
    kept = np.flatnonzero(coefficients) + 1
    peer = bench.peer("stepAIC", "stepaic", [*PEER, *problem(), "refit", *kept])
    refits = sum(CANDIDATES - step for step in range(int(steps) + 1))
    if peer:
        agree("AIC", aic, float(peer.output.split()[1]), 1e-4)
        peer = replace(peer, seconds=peer.inner().seconds * refits)
    bench.report("stepwise AIC", ours, peer, 300, note=f"extrapolated to {refits} refits")
