"""Which of a history's scores belong on one line."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from tenfold.jobs.run_facts import RunFacts
from tenfold.spec.history import ScoreItem
from tenfold_client.results.tables import rank_order

MOST_LINES = 8
Labels = Mapping[str, str]


@dataclass(frozen=True)
class Line:
    name: str
    scores: list[ScoreItem]
    """The latest first."""


def changing_labels(runs: Sequence[Labels]) -> set[str]:
    """The keys that tell one run from the next, as a commit does, and not one line from another.

    `runs` are in order of time. Keys with the fewest values get the first chance to split them.
    """
    keys = {key for run in runs for key in run}
    values = {key: [run.get(key) for run in runs] for key in keys}
    lines: list[tuple[str | None, ...]] = [()] * len(runs)
    changing = set()
    for count, key in sorted((len(set(values[key])), key) for key in keys):
        split = [(*line, value) for line, value in zip(lines, values[key], strict=True)]
        leaves_dots = len(set(split)) > max(len(runs) / 2, len(set(lines)))
        stretches = sum(1 for _ in groupby(values[key]))
        moves_on = count > MOST_LINES and stretches < 2 * count
        if leaves_dots or moves_on:
            changing.add(key)
        else:
            lines = split
    return changing


def lines_of(
    scores: Sequence[ScoreItem], facts: Mapping[str, RunFacts]
) -> tuple[list[Line], set[str]]:
    """A line for each target, model and set of steady labels; and the keys that were ignored.

    The line that ran last comes first, then the best.
    """
    targets = {job_id: each.target for job_id, each in facts.items()}
    runs = defaultdict[str | None, dict[str, Labels]](dict)
    for score in scores:
        if score.labels:
            runs[targets.get(score.job_id)][score.job_id] = score.labels
    changing = {target: changing_labels(list(each.values())) for target, each in runs.items()}

    grouped = defaultdict(list)
    for score in scores:
        target = targets.get(score.job_id)
        steady = [f"{k}:{v}" for k, v in sorted(score.labels.items()) if k not in changing[target]]
        grouped[score.model, (f"for {target}", *steady), bool(score.labels)].append(score)
    shared = set.intersection(*(set(about) for _, about, _ in grouped)) if grouped else set()
    lines = [
        Line(" ".join([model or "", *(each for each in about if each not in shared)]), own)
        for (model, about, _), own in grouped.items()
    ]
    lines.sort(key=lambda e: (-e.scores[0].finished_at.timestamp(), rank_order(e.scores[0].rank)))
    return lines, set().union(*changing.values())
