"""The sentences that open a result."""

from itertools import compress, product

import pytest

from tenfold_service.wording import summary_text


def result(model, value, rank, interval=True, naive=None, **fields):
    span = {"low": value - 1, "high": value + 1, "level": 0.95} if interval and value else None
    score = {"value": value, "interval": span, "baseline": 9.0, "naive": naive}
    return {"model": model, "rank": rank, "error": None, "scores": {"mae": score}} | fields


def summary(*results, p=None, findings=(), **fields):
    """`p` is that of the first model against each other one."""
    pairs = [{"a": b, "b": "A", "metric": "mae", "p_adjusted": v} for b, v in (p or {}).items()]
    found = [{"code": code, "columns": ["refund"]} for code in findings]
    job = {"results": results, "comparisons": pairs, "findings": found, "final_test": None}
    return summary_text(job | fields, "{:.1f}".format)


A, B, C = result("A", 3.0, 1), result("B", 4.5, 2), result("C", 5.0, 3)
BEST = "A is best, with mae 3.0; its lead of 1.5 over B"
ALONE = "A has mae 3.0 (95% interval 2.0 to 4.0)."
OTHER_SCORE = {"model": "A", "rows": 80, "scores": result("A", 3.5, 1)["scores"]}


@pytest.mark.parametrize(
    ("p", "ending"),
    [
        ({"B": 0.01, "C": 0.001}, "is more than noise explains."),
        ({"B": 0.05, "C": 0.001}, "could be noise."),
        ({"B": 0.01, "C": 0.2}, "is more than noise explains, but that over C is not certain."),
        ({"B": None}, "cannot be tested against noise here."),
    ],
)
def test_the_lead_is_called_real_only_where_its_test_says_so(p, ending):
    assert summary(C, B, A, p=p) == f"{BEST} {ending}"


def test_a_lead_too_small_for_the_format_is_not_written_as_zero():
    assert "lead of 0.002 over B" in summary(A, result("B", 3.002, 2))


def test_models_that_tie_share_first_place():
    tied = [result(name, 3.0, 1) for name in "AXYZ"]
    assert summary(*tied[:2], C, p={"X": 1, "C": 0.3}) == (
        "A and X tie for best, with mae 3.0; their lead of 2.0 over C could be noise."
    )
    assert summary(*tied).startswith("A and 3 others tie for best")


def test_one_model_is_set_against_the_baseline():
    assert summary(A) == f"{ALONE} That is clearly better than ignoring the features (9.0)."
    assert summary(A, findings=["no_better_than_baseline"]) == (
        f"{ALONE} No model is clearly better than ignoring the features."
    )
    for doubt in ("sorted_rows", "possible_groups", "possible_time_order", "duplicate_rows"):
        assert summary(A, findings=[doubt]) == ALONE
    assert summary(result("A", 3.0, 1, interval=False)) == (
        "A has mae 3.0. There is no interval to say how much of that is noise."
    )


def test_a_forecast_is_set_against_the_last_value():
    assert summary(result("A", 3.0, 1, naive=3.1)) == (
        f"{ALONE} Repeating the last training value scores 3.1."
    )
    assert summary(result("A", 3.0, 1, naive=2.0), findings=["no_better_than_naive"]) == (
        f"{ALONE} No model beats repeating the last training value (2.0)."
    )


def test_a_leak_is_said_before_any_score():
    assert "clearly better" not in summary(A, findings=["target_leak"])
    assert summary(A, B, findings=["target_leak"]).startswith(
        "These scores may be too good: 'refund' may give the target away. A is best"
    )


def test_the_fairer_score_follows_where_there_is_one():
    assert summary(A, B, final_test=OTHER_SCORE).endswith(
        "On the final test of 80 rows, A has 3.5 (95% interval 2.5 to 4.5)."
    )
    assert summary(A, B, selected=OTHER_SCORE, findings=["selection_bias"]).endswith(
        "Less the luck of having been picked, expect 3.5 (95% interval 2.5 to 4.5)."
    )


def test_models_without_a_score_are_not_said_to_be_beaten():
    failed = result("F", None, None, scores={}, error={"code": "fit_failed"})
    stopped = result("S", None, None, scores={}, stopped_after=2)
    blank = result("N", None, None)
    assert summary(failed, A).startswith("A is the only one of 2 with a score: mae 3.0 (95%")
    assert summary(failed, blank, A, B).startswith("A is best of the 2 with a score, with mae 3.0;")
    assert summary(failed, stopped, A).startswith("A wins the race, with mae 3.0 (95%")
    assert summary(blank, failed) == "No model has a value of mae, so none is best."
    assert summary(failed) == summary() == ""


def test_there_are_never_more_than_two_sentences():
    codes = ["target_leak", "no_better_than_naive", "no_better_than_baseline", "selection_bias"]
    first = result("A", 3.0, 1, naive=2.0)
    failed = result("F", None, None, scores={}, error={"code": "fit_failed"})
    others, finals = ([], [B], [B, failed]), (None, OTHER_SCORE)
    for chosen, rest, final in product(product((0, 1), repeat=4), others, finals):
        found = compress(codes, chosen)
        text = summary(first, *rest, findings=found, final_test=final, selected=OTHER_SCORE)
        assert text.count(". ") <= 1
