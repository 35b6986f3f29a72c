"""No parameter can touch a file or a host, import a name, or take threads. Nothing is fitted."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.utils._param_validation import validate_parameter_constraints

from harness.tables import data_of
from tenfold.evaluation.estimators import registry
from tenfold.evaluation.estimators.build import build_estimator, parameters_of
from tenfold.evaluation.estimators.nesting import follows_sklearn, library_of, walk
from tenfold.evaluation.validation.models import check_models, check_models_on, model_findings
from tenfold.spec.problem import TenfoldError
from tests.evaluation.support import nested, refusal, specs, step

pytestmark = pytest.mark.filterwarnings("ignore:Class PassiveAggressive:FutureWarning")

RIDGE = nested("Ridge")
CLASSES = {
    name: registry.load(kind, name, "")
    for kind in ("estimator", "transformer")
    for name in registry.BUILT_IN[kind]
}


def after(transformer):
    return nested("Pipeline", steps=[["first", transformer], ["last", RIDGE]])


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("FeatureAgglomeration", {"memory": "cache"}),
        ("Pipeline", {"steps": [["p", nested("PCA")]], "memory": "cache"}),
        ("CountVectorizer", {"input": "filename"}),
        ("TfidfVectorizer", {"input": "file"}),
        ("HashingVectorizer", {"encoding": "idna"}),
        ("SelectFromModel", {"estimator": RIDGE, "importance_getter": "__class__.coef_"}),
        ("SelectFromModel", {"estimator": RIDGE, "prefit": True}),
        ("TargetEncoder", {"cv": [[[0], [1]]]}),
        ("KernelPCA", {"kernel": "precomputed"}),
        ("Nystroem", {"kernel_params": {"n_jobs": 64}}),
        ("FunctionTransformer", {"kw_args": {"n_jobs": 64}}),
    ],
)
def test_a_forbidden_parameter_is_found_wherever_it_is_put(name, params):
    *others, (key, value) = params.items()
    harmless = after(nested(name, **dict(others)))
    for model in (
        {"estimator": "Ridge", "preprocess": [step(name, **params)]},
        after(nested(name, **params)),
        nested("Pipeline", **harmless["params"], **{f"first__{key}": value}),
        harmless | {"grid": {"last__alpha": [1, 2], f"first__{key}": [value]}},
        harmless | {"tune": {"grid": {"first": [nested("PCA"), nested(name, **params)]}}},
    ):
        assert refusal(check_models, specs(model)).code == "forbidden_parameter"


@pytest.mark.parametrize(
    "model",
    [
        nested("os.system"),
        nested("GridSearchCV"),
        nested("QuantileRegressor", solver_options={"log_file": "log"}),
        nested("TransformedTargetRegressor", func="numpy.load"),
        nested("TransformedTargetRegressor", func={"function": "save"}),
        nested("BaggingRegressor", estimator=nested("Memory")),
        after(nested("OneHotEncoder", dtype="load")),
        *(
            nested("LGBMRegressor", **{name: "x"})
            for name in (
                *("output_model", "input_model", "forcedsplits_filename", "forcedbins_filename"),
                *("parser_config_file", "data", "config", "machines", "machine_list_filename"),
                *("local_listen_port", "num_machines", "tree_learner", "device", "num_thread"),
            )
        ),
        nested("LGBMRegressor", objective="regression output_model=x"),
        nested("LGBMRegressor", monotone_constraints=["1 output_model=x"]),
        nested("XGBRegressor", device="cuda"),
        nested("XGBRegressor", callbacks=[]),
        nested("XGBRegressor", kwargs={"nthread": 9}),
        nested("XGBRegressor", updater="refresh"),
    ],
)
def test_names_off_the_list_are_refused(model):
    assert refusal(check_models, specs(model)).status == 422


@pytest.mark.parametrize("booster", ["LGBMRegressor", "XGBRegressor"])
def test_a_name_in_a_constraint_never_reaches_the_library(booster):
    text, data = "1 num_threads=9", data_of([[0.0], [1.0]], [0, 1], "regression")
    for params in ({"interaction_constraints": [[text]]}, {"monotone_constraints": {text: 1}}):
        model = nested(booster, **params)
        for holder in (model, nested("BaggingRegressor", estimator=model)):
            assert refusal(check_models_on, specs(holder), data).status == 422
        selects = RIDGE | {"preprocess": [step("SelectFromModel", estimator=model)]}
        assert refusal(check_models_on, specs(selects), data).status == 422


def test_no_request_sets_a_thread_count():
    parts = [
        ["a", nested("RandomForestRegressor", n_jobs=-1)],
        ["b", nested("LGBMRegressor", n_jobs=64, num_threads=64)],
        ["c", nested("XGBRegressor", nthread=64, callbacks=None)],
    ]
    (model,) = specs(nested("VotingRegressor", estimators=parts, n_jobs=8, c__n_jobs=8))
    for part, _ in walk(build_estimator(model)):
        params = part.get_params(deep=False)
        assert params["n_jobs"] == (None if library_of(type(part)) == "sklearn" else 1)
        assert not params.keys() & {"num_threads", "nthread"}


# Each of these is guarded, or is only ever compared or computed with.
REVIEWED_FREE_FORMS = {
    *("class_weight", "constant", "outlier_label", "pos_label", "scoring", "threshold"),
    *("encoding", "importance_getter", "memory", "solver_options", "n_jobs", "verbose", "dtype"),
    *("fun_args", "inv_kw_args", "kernel_params", "kw_args", "metric_params"),
    *(
        "fill_value",
        "missing_values",
        "token_pattern",
        "vocabulary",
        "sampling_strategy",
        "shrinkage",
    ),
    *("transformer_list", "transformer_weights", "verbose_feature_names_out"),
}


def takes(cls, name, value):
    try:
        validate_parameter_constraints(
            getattr(cls, "_parameter_constraints", {}), {name: value}, ""
        )
    except ValueError:
        return False
    return True


def test_every_parameter_that_takes_free_text_or_a_mapping_has_been_reviewed():
    """Fails when an upgrade adds one, so that it is read before it is offered."""
    free = {
        name
        for cls in CLASSES.values()
        for name in (parameters_of(cls) if follows_sklearn(cls) else ())
        # A mapping also passes for a sequence, where it is only ever made into an array.
        if takes(cls, name, "some/path") or (takes(cls, name, {}) and not takes(cls, name, []))
    }
    assert free == REVIEWED_FREE_FORMS


def test_no_booster_parameter_takes_free_text():
    for name in ("LGBMClassifier", "XGBClassifier", "CatBoostClassifier", "CatBoostRegressor"):
        for parameter in parameters_of(CLASSES[name]):
            assert not re.search("file|path$|machine|port$|thread|jobs", parameter)
            # CatBoost is given the positions of the columns that cat_features names.
            for value in ("a=b", ["a=b"])[: 1 if parameter == "cat_features" else 2]:
                assert (
                    refusal(check_models, specs(nested(name, **{parameter: value}))).status == 422
                )


SCALARS = st.sampled_from(
    [
        None,
        True,
        0,
        2,
        -1,
        0.5,
        10**30,
        "",
        "a",
        "auto",
        "drop",
        "passthrough",
        "log1p",
        {"number": "nan"},
    ]
)


@st.composite
def described(draw, values):
    name = draw(
        st.sampled_from([*CLASSES, "RBF", "Sum", "KFold"] + ["Pipeline", "VotingRegressor"] * 9)
    )
    known = list(parameters_of(CLASSES[name])) if name in CLASSES else ["k1", "k2", "n_splits"]
    keys = st.sampled_from([*known, *known[:1] * 9, "a", "a__alpha", "estimator__cv", "kernel__k1"])
    return nested(name, **draw(st.dictionaries(keys, values, max_size=2)))


JSON = st.recursive(
    SCALARS,
    lambda values: (
        st.lists(values, max_size=3)
        | described(values)
        | described(values).map(lambda part: [["a", part]])
        | st.dictionaries(st.sampled_from(["a", "estimator", "params", "function"]), values)
    ),
    max_leaves=6,
)
DATA = data_of([[0.0], [1.0]], [0, 1], "classification", weight=[1, 1], group=[0, 1])


@settings(derandomize=True, deadline=None, max_examples=300)
@given(described(JSON), st.booleans())
def test_any_json_is_accepted_or_refused_and_never_crashes_the_checks(part, as_step):
    models = specs(after(part) if as_step else part)
    try:
        check_models(models)
        model_findings(check_models_on(models, DATA), DATA)
    except TenfoldError as error:
        pointer = error.problem.errors[0].pointer
    else:
        pointer = "/models/0"
    assert pointer.startswith("/models/0")
