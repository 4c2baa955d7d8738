"""The elastic net against glmnet, and stepwise selection against MASS::stepAIC."""

import subprocess

import numpy as np
import pytest


@pytest.fixture
def both(root, build, tmp_path):
    """Simulates correlated columns, and gives a function for each side."""

    def printed(*command):
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return np.loadtxt(done.stdout.splitlines()[1:], ndmin=2)

    def prepare(seed, rows, columns, forced):
        random = np.random.default_rng(seed)
        x = random.normal(size=rows) + 0.6 * random.normal(size=(columns, rows)) + 1
        x[:forced] = random.random((forced, rows)) < 0.3
        effects = random.normal(0, 0.3, columns) * (random.random(columns) < 0.6)
        y = random.logistic(size=rows) < effects @ (x - 1) - 1
        np.vstack([y, x]).tofile(tmp_path / "cells")
        data = [tmp_path / "cells", rows, columns, forced]
        return (
            lambda *rest, threads=1: printed(
                build / "tests/bench/selection", *data, threads, *rest
            ),
            lambda *rest: printed("Rscript", root / "tests/bench/selection.R", *data, *rest),
        )

    return prepare


@pytest.mark.parametrize(("mixing", "forced"), [(0, 2), (0.4, 2), (1, 0)])
def test_path_and_cross_validated_auc_match_glmnet(both, mixing, forced):
    ours, theirs = both(1, 1500, 10, forced)
    path = ours("path", mixing)[1::4]
    expected = theirs("path", mixing, *path[:, 0])
    assert len(path) > 8
    np.testing.assert_allclose(path[:, 2:], expected[:, 2:], rtol=0, atol=1e-5)
    np.testing.assert_allclose(path[:, 1], expected[:, 1], rtol=0, atol=1e-4)


def test_the_search_finds_the_best_of_the_path_on_any_threads(both):
    ours, _ = both(2, 20000, 12, 1)
    path, best = ours("path", 0.6), ours("choose", 0.6)[0]
    assert best[1] == pytest.approx(path[:, 1].max(), abs=2e-5)
    assert best[2:] == pytest.approx(path[np.argmin(abs(path[:, 0] - best[0])), 2:], abs=1e-7)
    assert (ours("choose", 0.6, threads=3)[0] == best).all()


@pytest.mark.parametrize(("seed", "rows", "forced"), [(13, 150, 0), (4, 400, 2), (5, 1500, 1)])
def test_stepwise_picks_what_stepaic_picks(both, seed, rows, forced):
    """In the first, a column that was dropped is restored later."""
    ours, theirs = both(seed, rows, 14, forced)
    found, expected = ours("stepwise"), theirs("stepwise")
    assert ((found == 0) == (expected == 0)).all()
    assert (found == 0).any()
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-4)
