"""Whatever the table, an engine gives a refit's answer or none."""

import pytest
from hypothesis import Phase, given, reject, settings
from hypothesis import strategies as st

from tenfold.evaluation.engines.registry import engine_named
from tenfold.spec.problem import TenfoldError
from tests.evaluation.engines.cases import MODELS, hard_job
from tests.evaluation.engines.support import served_share
from tests.evaluation.engines.tables import HARD_COLUMNS

ENGINE_OF = {"lasso": "linear"}
EXAMPLES = {"lasso": 30, "logistic": 30, "kernel": 12}


@pytest.mark.usefixtures("tiny_tables_are_served")
@pytest.mark.parametrize("engine", MODELS)
def test_answers_agree_with_a_refit(engine):
    shares = []

    @settings(
        max_examples=EXAMPLES.get(engine, 80),
        derandomize=True,
        deadline=None,
        phases=[Phase.generate],
    )
    @given(st.integers(0, 2**31), st.sets(st.sampled_from(list(HARD_COLUMNS)), max_size=3))
    def check(seed, faults):
        try:
            job = hard_job(engine, seed, faults)
        except TenfoldError:
            reject()
        shares.append(served_share(engine_named(ENGINE_OF.get(engine, engine)), job))

    check()
    assert sum(shares) / len(shares) > 0.4, "agreeing by declining proves nothing"
