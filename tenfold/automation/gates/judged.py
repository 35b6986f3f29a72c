"""Which of a model's scores a gate judges: the one that luck in picking it flatters least."""

from dataclasses import dataclass

from tenfold.spec.gate import Basis
from tenfold.spec.job import CROSS_VALIDATION, Outcome, final_test_run
from tenfold.spec.scores import Score
from tenfold.storage.job_ref import StoredModel, StoredRuns


@dataclass(frozen=True)
class JudgedScore:
    model: str
    position: int
    """The model's place among its job's results."""
    basis: Basis
    score: Score
    luck: float | None = 0.0
    """What was taken off for its having been picked. None if it was picked, and nothing was."""
    final_test_rows: int | None = None

    def files_in(self, runs: StoredRuns) -> list[str]:
        """The files of its predictions. There are none for a final test that 0.1.0 ran."""
        run = final_test_run(self.position) if self.basis == "final_test" else CROSS_VALIDATION
        return runs.get(run, {}).get(self.position, StoredModel()).files


def judged_score(
    outcome: Outcome, metric: str, model: str | None, *, final_test: bool = True
) -> JudgedScore | None:
    """With no `model`, the best one's. None if there is no such model, or it failed."""
    named = (result for result in outcome.results if result.model == model)
    result = outcome.best if model is None else next(named, None)
    if result is None or metric not in result.scores:
        return None
    which = result.model, outcome.results.index(result)
    score = result.scores[metric]
    if final_test and (tested := outcome.final_test_of(result.model)):
        # For a metric with no interval on one split, the folds' spread is all there is to go by.
        once = tested.scores[metric].model_copy(update={"std": score.std})
        return JudgedScore(*which, "final_test", once, final_test_rows=tested.rows)
    rivals = sum(bool(each.rank or each.stopped_after) for each in outcome.results) - 1
    if model is not None or not rivals:
        return JudgedScore(*which, "cross_validation", score)
    if outcome.selected is None:
        return JudgedScore(*which, "cross_validation", score, luck=None)
    selected = outcome.selected.scores[metric]
    luck = abs((score.value or 0.0) - (selected.value or 0.0))
    return JudgedScore(*which, "selected", selected, luck)
