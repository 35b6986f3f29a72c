"""Running a call through the client, and holding its answer to scikit-learn's."""

import warnings

import numpy as np

import tenfold_client


def through_client(call, client, **options):
    """Its answer, and why it ran on the caller's side: None if it ran in the service."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        answer = call.run(tenfold_client, client=client, **options)
    reasons = [str(w.message) for w in caught if w.category is tenfold_client.RanLocallyWarning]
    assert len(reasons) <= 1, reasons
    return answer, next(iter(reasons), None)


def assert_same(ours, theirs):
    if isinstance(theirs, dict):
        assert list(ours) == list(theirs)
        for key, expected in theirs.items():
            if key == "indices":
                np.testing.assert_equal(ours[key], expected)
            elif key in ("fit_time", "score_time", "estimator"):
                assert len(ours[key]) == len(expected)
            else:
                assert_same(ours[key], expected)
    elif theirs.dtype.kind == "f":
        np.testing.assert_allclose(ours, theirs, rtol=1e-9, atol=1e-9, strict=True)
    else:
        # Whether text labels come as objects or as NumPy's strings is each estimator's choice.
        np.testing.assert_array_equal(ours, theirs, strict=theirs.dtype.kind not in "OU")
