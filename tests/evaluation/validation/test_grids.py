"""Lists of grids and distributions: scikit-learn's candidates, and refusals that point."""

import pytest
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from scipy import stats
from sklearn.model_selection import ParameterGrid, ParameterSampler

from tenfold.evaluation.core.candidates import candidates_of
from tenfold.evaluation.core.grids import choices_of
from tenfold.evaluation.validation.models import check_models
from tenfold.evaluation.validation.resolve import check_request
from tenfold.spec.models import ModelSpec, Tune
from tenfold.spec.request import JobRequest
from tenfold_service.api.problems import problem_of
from tests.evaluation.support import refusal

LISTS = [{"kernel": ["rbf"], "gamma": [1, 2, 3], "C": [4, 5]}, {}, {"degree": [2, 3], "C": [1]}]
DRAWN = [
    {"tol": {"loguniform": [1e-5, 1]}, "C": {"uniform": [2, 5]}, "kernel": ["rbf", "poly"]},
    {},
    {"degree": {"integer": [2, 4]}},
]
IN_SCIPY = [
    {"tol": stats.loguniform(1e-5, 1), "C": stats.uniform(2, 3), "kernel": ["rbf", "poly"]},
    {},
    {"degree": stats.randint(2, 5)},
]


def test_a_list_of_grids_is_in_parameter_grids_order():
    assert choices_of(Tune(grid=LISTS), 0) == list(ParameterGrid(LISTS))


@pytest.mark.filterwarnings("ignore:The total space")
@pytest.mark.parametrize("count", [1, 5, 9, 40])
@pytest.mark.parametrize(
    ("ours", "theirs"), [(LISTS, LISTS), (DRAWN, IN_SCIPY), (DRAWN[0], IN_SCIPY[0])]
)
def test_a_sample_is_parameter_samplers(ours, theirs, count):
    expected = list(ParameterSampler(theirs, count, random_state=7))
    tune = Tune(grid=ours, max_candidates=count)
    drawn = choices_of(Tune.model_validate(tune.to_json()), 7)
    assert drawn == expected == choices_of(tune.model_copy(update={"seed": 7}), 0)
    assert {type(value) for each in drawn for value in each.values()} <= {int, float, str}


def test_each_combination_of_each_grid_is_a_result():
    model = ModelSpec(estimator="Ridge", grid=[{"alpha": [1, 2]}, {}, {"tol": [0.1]}])
    assert [(each.name, each.spec.params) for each in candidates_of([model])] == [
        ("Ridge(alpha=1)", {"alpha": 1}),
        ("Ridge(alpha=2)", {"alpha": 2}),
        ("Ridge", {}),
        ("Ridge(tol=0.1)", {"tol": 0.1}),
    ]


def drawing(**grid):
    return {"tune": {"grid": grid, "max_candidates": 5}}


@pytest.mark.parametrize(
    ("fields", "code", "pointer"),
    [
        ({"grid": [{"C": [1]}, {"C": [2, -1]}]}, "invalid_parameter", "/grid/1/C/1"),
        ({"tune": {"grid": [{}, {"c": [1]}]}}, "unknown_parameter", "/tune/grid/1/c/0"),
        (drawing(C={"uniform": [-1, 1]}), "invalid_parameter", "/tune/grid/C/uniform/0"),
        (drawing(degree={"uniform": [1, 3]}), "invalid_parameter", "/tune/grid/degree/uniform/0"),
        (drawing(C={"integer": [0, 3]}), "invalid_parameter", "/tune/grid/C/integer/0"),
        (
            drawing(threshold={"uniform": [0, 2]}),
            "invalid_parameter",
            "/tune/grid/threshold/uniform/1",
        ),
        ({"tune": {"grid": {"C": {"uniform": [1, 2]}}}}, "invalid_parameter", "/tune/grid/C"),
        ({"tune": {"grid": {"C": [1]}, "seed": 1}}, "conflicting_options", "/tune/seed"),
        (
            {"grid": [{}, {"C": [1]}], "tune": {"grid": [{"tol": [1]}, {"C": [2]}]}},
            "invalid_parameter",
            "/grid/1/C",
        ),
        (
            {"tune": {"grid": {"C": {"uniform": [1, 2]}}, "max_candidates": 1001}},
            "too_many_models",
            "/tune",
        ),
        ({"tune": {"grid": 2 * [{"C": list(range(1, 502))}]}}, "too_many_models", "/tune"),
        ({"tune": {"grid": 11_000 * [{}], "max_candidates": 1}}, "too_many_models", ""),
        (
            {
                "grid": [{"tol": [each]} for each in range(1, 41)],
                "tune": {"grid": [{"C": [each]} for each in range(40, -1, -1)]},
            },
            "invalid_parameter",
            "/tune/grid/40/C/0",
        ),
    ],
)
def test_a_refusal_points_to_the_value(fields, code, pointer):
    model = ModelSpec(estimator="SVC", **fields)
    problem = refusal(check_request, JobRequest(dataset={"id": "d", "target": "y"}, models=[model]))
    assert (problem.code, problem.errors[0].pointer) == (code, f"/models/0{pointer}")


def test_a_range_may_end_where_a_parameters_own_is_open():
    fields = drawing(C={"uniform": [0, 4]}, threshold={"uniform": [0, 1]})
    assert check_models([ModelSpec(estimator="LogisticRegression", **fields)]) == "classification"


@pytest.mark.parametrize(
    ("fields", "pointer", "said"),
    [
        (drawing(alpha={"uniform": [2, 1]}), "/tune/grid/alpha", "lower end"),
        (drawing(alpha={"loguniform": [0, 1]}), "/tune/grid/alpha", "above 0"),
        (drawing(alpha={"integer": [1, 2.5]}), "/tune/grid/alpha/integer/1", "integer"),
        (drawing(alpha={"uniform": [1]}), "/tune/grid/alpha/uniform", "2 items"),
        (drawing(alpha={"normal": [0, 1]}), "/tune/grid/alpha/normal", "Unknown field"),
        (drawing(alpha={}), "/tune/grid/alpha", "one of uniform"),
        (drawing(alpha=3), "/tune/grid/alpha", "list of values"),
        ({"grid": [{"alpha": {"uniform": [1, 2]}}]}, "/grid/0/alpha", "tune.grid"),
        ({"grid": [{"alpha": []}]}, "/grid/0/alpha", "at least 1"),
        ({"grid": []}, "/grid", "at least 1"),
        ({"grid": {}}, "/grid", "at least 1"),
    ],
)
def test_a_malformed_grid_gets_one_error(fields, pointer, said):
    body = {"dataset": {"id": "d", "target": "y"}, "models": [{"estimator": "Ridge", **fields}]}
    with pytest.raises(ValidationError) as raised:
        JobRequest.model_validate(body)
    errors = [each | {"loc": ("body", *each["loc"])} for each in raised.value.errors()]
    [error] = problem_of(RequestValidationError(errors, body=body)).errors
    assert error.pointer == f"/models/0{pointer}"
    assert said in error.detail
