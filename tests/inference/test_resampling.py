import numpy as np
from pytest import approx
from scipy import stats

from evalframe.inference.resampling import bootstrap


def test_large_draws_are_independent_poisson_counts():
    draws = bootstrap(np.array, 10_001, resamples=200, seed=0)
    shares = np.bincount(draws.ravel())[:6] / draws.size
    assert shares == approx(stats.poisson.pmf(range(6), 1), abs=1e-3)
    for first, second in ((draws[:, :-1], draws[:, 1:]), (draws[:-1], draws[1:])):
        assert abs(np.corrcoef(first.ravel(), second.ravel())[0, 1]) < 0.003
