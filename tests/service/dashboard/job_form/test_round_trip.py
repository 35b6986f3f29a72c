"""Any request fills the form in, and comes back from it whole."""

import json
import random

from harness.forms import Form
from tenfold.evaluation.core.model_names import with_names
from tenfold.spec.request import JobRequest
from tenfold_service.dashboard.job_form.fields import Entries
from tenfold_service.dashboard.job_form.form import JobForm, entries_of
from tenfold_service.dashboard.job_form.offer import Offer
from tenfold_service.dashboard.rendering import TEMPLATES

# As where a plugin has gone: every name is then one that the lists lack.
NOTHING = Offer({}, {}, {}, [])
TEXTS = ["a", "1", "true", " b", "c\r\nd", '"e"', "f, g", "a/b~", "<i>&amp;", "list", "é\u200b"]
METHODS = [
    {},
    {"n_splits": 3, "seed": 2},
    {"method": "kfold", "shuffle": False},
    {"method": "holdout", "test_size": 1, "final_test_size": 0.5},
    {"method": "leave_p_out", "p": 3, "max_splits": 9},
    {"method": "time_series", "gap": "P1D", "step": 4},
    {"method": "predefined", "column": "c\nd"},
    {"method": "kfold", "keep_copies_together": True, "copies_differ_in": [" b", "1"]},
]


def any_request(draw):
    def text():
        return draw.choice(TEXTS)

    def value():
        return draw.choice([text(), "", None, True, 1, 1.0, -2e-9, [], [1, text()], {text(): {}}])

    def some(**fields):
        return {key: each for key, each in fields.items() if draw.random() < 0.4}

    def grid():
        return {text(): [value() for _ in range(draw.randint(1, 3))] for _ in range(2)}

    def step():
        return {"transformer": text(), **some(params={text(): value()}, columns=[text()])}

    def model():
        if draw.random() < 0.1:
            return {"name": text(), "external": True}
        drawn = {text(): {"integer": [1, 5]}}
        return {"estimator": text()} | some(
            name=text(),
            params={text(): value() for _ in range(draw.choice([1, 3]))},
            preprocess=draw.choice(["none", [], [step(), step()]]),
            resample=[step()],
            exclude=draw.choice([[], [text()]]),
            threshold=draw.choice([0, 0.5, "tune"]),
            grid=draw.choice([grid(), [grid()], [grid(), grid()], [{}, grid()]]),
            tune={"grid": drawn, "max_candidates": 2, **some(cv=draw.choice(METHODS), race=False)},
            early_stopping=some(rounds=5),
        )

    source = draw.choice([{"uri": text()}, {"connection": text(), "query": "select\n  1 "}])
    read = some(types={text(): "text"}, missing=["", text()], delimiter=" ", header=False)
    roles = some(group=text(), positive_label=draw.choice([text(), 1, 1.0, False]), read=read)
    columns = {draw.choice(["features", "exclude"]): draw.sample(TEXTS, 2)}
    return {"dataset": source | roles | columns | {"target": text()}} | some(
        models=[model() for _ in range(draw.choice([1, 2, 2, 2, 3, 3, 3, 45]))],
        cv=draw.choice(METHODS),
        metrics=[text(), {"metric": "pinball", "alpha": 0.5, **some(name=text())}],
        labels={text(): draw.choice(["", text()])},
        analyses=some(importance=some(model=text()), a_plugins={"x": value()})
        | {"final_model": {}},
        gate=[{"min_rows": 3}],
        webhook=text(),
        pool="gpu",
        cache=False,
        race=True,
    )


def as_run(request):
    named = request.model_copy(update={"models": with_names(request.models)})
    return json.dumps(named.to_json(), sort_keys=True)


def test_nothing_is_lost_or_changed():
    draw, macros = random.Random(0), TEMPLATES.get_template("form_fields.html").module
    for _ in range(40):
        request = JobRequest.model_validate(any_request(draw))
        shown = JobForm(Entries(filled := entries_of(request, NOTHING)), NOTHING, None, None)
        fields = [*shown.first, *(each for part in shown.sections for each in part.fields)]
        sent = Form("".join(map(macros.any, fields))).entries
        sent += [each for each in filled if each[0] == "/dataset/exclude"]
        assert as_run(JobForm(Entries(sent), NOTHING, None, None).request()) == as_run(request)
