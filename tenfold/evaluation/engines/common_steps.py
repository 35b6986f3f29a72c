"""Brings together models that begin with the same steps, so that a fold fits those once."""

from collections.abc import Sequence
from dataclasses import replace

from tenfold.evaluation.core.candidates import Candidate
from tenfold.evaluation.engines.base import MAX_GROUP_SIZE, ModelGroup, RunContext
from tenfold.evaluation.engines.fitting import by_columns
from tenfold.evaluation.engines.quick.steps import Chain, SharedSteps, chain_of


def _chain(candidate: Candidate) -> Chain:
    steps = candidate.spec.preprocess
    return () if isinstance(steps, str) else chain_of(steps)


def joined_by_first_step(context: RunContext, groups: list[ModelGroup]) -> list[ModelGroup]:
    """Each of `groups` has one preprocessing. Those that are cut by their own cost stay apart."""
    if context.collect or context.slots > context.folds.count:
        return groups
    joined: list[ModelGroup] = []
    for group in sorted(groups, key=lambda each: _chain(each.candidates[0])):
        if joined and _can_join(joined[-1], group):
            joined[-1] = ModelGroup([*joined[-1].candidates, *group.candidates])
        else:
            joined.append(group)
    return joined if len(joined) < len(groups) else groups


def _can_join(first: ModelGroup, second: ModelGroup) -> bool:
    pair = first.candidates[-1], second.candidates[0]
    one, other = map(_chain, pair)
    return (
        one != other
        and one[:1] == other[:1]
        and len(by_columns(pair)) == 1
        and first.folds_per_unit is second.folds_per_unit is None
        and len(first.candidates) + len(second.candidates) <= MAX_GROUP_SIZE
    )


def sharing_steps(
    context: RunContext, candidates: Sequence[Candidate]
) -> tuple[RunContext, Sequence[Candidate]]:
    """With somewhere to hold common steps, and in an order that needs each of them only once."""
    chains = {each: _chain(each) for each in candidates}
    shared = SharedSteps(chains.values())
    if not shared.forks:
        return context, candidates
    return replace(context, shared_steps=shared), sorted(chains, key=chains.__getitem__)
