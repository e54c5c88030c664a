import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose

from teleop_recorder.export import statistics
from teleop_recorder.export.recipes import RECIPES


@given(arrays(bool, st.integers(1, 40)), st.none() | st.integers(4, 10))
def test_spans_hold_just_the_rows_to_imitate(imitate, max_rows):
    spans = RECIPES["imitation"].spans(imitate, max_rows)
    padded = np.pad(imitate, 1)
    has_neighbour = imitate & (padded[:-2] | padded[2:])
    assert [row for span in spans for row in span] == list(np.flatnonzero(has_neighbour))
    assert all(2 <= len(span) <= (max_rows or 40) for span in spans)


@given(arrays(float, (12, 2), elements=st.floats(-100, 100) | st.just(np.nan)))
def test_statistics_agree_with_numpy(values):
    values[0] = 1
    stats = statistics.of_columns({"x": values.copy()})["x"]
    for name, share in (statistics.QUANTILES | {"min": 0, "max": 1}).items():
        assert_allclose(stats[name], np.nanquantile(values, share, axis=0), atol=1e-9)
    assert_allclose(stats["mean"], np.nanmean(values, axis=0), atol=1e-9)
    assert_allclose(stats["std"], np.nanstd(values, axis=0), atol=1e-9)


@given(arrays(np.uint8, (3, 50)))
def test_a_histogram_gives_its_pixels_statistics(pixels):
    counts = np.array([np.bincount(each, minlength=256) for each in pixels])
    stats = statistics.of_histogram(counts, 1)
    for name in ("min", "max", "mean", "std"):
        assert_allclose(np.ravel(stats[name]), getattr(np, name)(pixels / 255, axis=1), atol=1e-6)
