"""What the steps make of time: blocks, lags, regressions and the arithmetic under them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter

from wearsift.kernels import hyperbolic
from wearsift.preprocessing.blocks import Blocks, quantile
from wearsift.preprocessing.fleet import Fleet
from wearsift.preprocessing.levels import judged_normal
from wearsift.preprocessing.regression import Regression
from wearsift.preprocessing.response import Response
from wearsift.preprocessing.smoothing import smooth


@pytest.mark.parametrize(("name", "largest"), [("arcsinh", 1e12), ("sinh", 30)])
def test_hyperbolic_functions_match_numpy(name, largest):
    sizes = np.geomspace(1e-4, largest, 3000)
    values = np.r_[-sizes, 0, np.nan, sizes].astype(np.float32)
    expected = getattr(np, name)(values.astype(float))
    getattr(hyperbolic, name)(values)
    assert_allclose(values, expected, rtol=2e-6, atol=1e-6)


def test_a_mean_forgets_by_the_clock():
    fleet = Fleet.of(None, 5, times=[0, 10, 20, 30, 50])
    fleet.interval = fleet.usual_interval()
    assert smooth(np.array([[8.0], [8], [8], [0], [0]]), fleet, 3)[:, 0].tolist() == [8, 8, 8, 4, 1]


def test_quantiles_and_block_statistics_match_numpy():
    values = np.random.default_rng(0).normal(size=(16, 20, 3))
    values[values > 1] = np.nan
    assert_allclose(quantile(values, 0.3), np.nanquantile(values, 0.3, axis=1))
    blocks = Blocks.of(Fleet.of([0] * 320, 320), np.ones(320, bool))
    expected = [figure(values, axis=1) for figure in (np.nanmax, np.nanmean, np.nanstd)]
    assert_allclose(blocks.statistics(values.reshape(320, 3))[:, 0], expected)


def test_a_filled_block_and_its_neighbours_set_no_peak_but_a_brief_spike_does():
    values = np.tile([0.0, 1], 160)
    values[100:120], values[250] = 9, 9
    blocks = Blocks.of(Fleet.of([0] * 320, 320), np.ones(320, bool))
    peaks = blocks.peaks(values, steady=True).ravel()
    assert np.flatnonzero(np.isnan(peaks)).tolist() == [4, 5, 6] and peaks[12] == 9
    assert blocks.peaks(values, steady=False).ravel()[5] == 9


def test_clipping_repeats_until_nothing_is_far_out():
    # 100 goes first. Then the median falls to 3.5 and its distance to 1.5, which puts 11 too far.
    normal, centre, deviation = judged_normal(np.array([1.0, 2, 3, 4, 5, 11, 100]), 7)
    assert (normal.tolist(), centre) == ([1, 2, 3, 4, 5], 3)
    assert deviation == pytest.approx(1.4826, abs=1e-4)


def test_residuals_are_regression_errors_and_fill_missing_cells():
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(4000, 1)) * 5 + rng.normal(size=(4000, 4))).astype(np.float32)
    regression, centred = Regression.fit(X, np.zeros(4)), X - X.mean(axis=0)
    error = centred[:, 0] - centred[:, 1:] @ np.linalg.lstsq(centred[:, 1:], centred[:, 0])[0]
    assert_allclose(regression.residuals(X)[:, 0], error, atol=0.01)
    X[:, :2] = np.nan
    assert np.abs(regression.residuals(regression.completed(X))[:, :2]).max() < 0.01


def test_a_response_takes_off_a_lagged_curve_and_each_assets_gain_but_not_a_fault():
    rng = np.random.default_rng(0)
    load = rng.uniform(0, 1, 400).repeat(10)
    gain, noise = np.repeat([1, 1.2], 2000), rng.normal(size=(4000, 3))
    X = np.c_[load, 80 * gain * load**2, lfilter([0.2], [1, -0.8], 50 * load), 0 * load]
    X[:, 1:] += noise
    X[1000:1100, 1] += 10
    fleet = Fleet.of(gain, 4000)
    response = Response.fit(X, np.array([0]), fleet)
    residuals, units = response.apply(X, fleet)
    errors = (residuals - response.offsets[fleet.numbers]) * units - noise
    assert response.explained.tolist() == [True, True, False]
    assert errors[1000:1100, 0].mean() == pytest.approx(10, abs=1)
    assert np.median(np.abs(errors[:, :2]), axis=0).max() < 0.5
