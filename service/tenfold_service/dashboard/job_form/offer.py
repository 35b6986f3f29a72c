"""What the catalog offers, with whatever only the workers have installed."""

from dataclasses import dataclass

from tenfold.db.database import Database
from tenfold.evaluation.estimators import catalog
from tenfold.evaluation.estimators.allowed import SAMPLERS
from tenfold.evaluation.metrics import registry
from tenfold.queue.workers import list_pools
from tenfold.spec.installation import EstimatorInfo, TransformerInfo
from tenfold.spec.scores import MetricInfo


@dataclass(frozen=True)
class Offer:
    estimators: dict[str, EstimatorInfo]
    transformers: dict[str, TransformerInfo]
    metrics: dict[str, MetricInfo]
    pools: list[str]

    @property
    def samplers(self) -> dict[str, TransformerInfo]:
        return {name: each for name, each in self.transformers.items() if name in SAMPLERS}


def offer_of(database: Database) -> Offer:
    pools = [] if database.is_embedded else list_pools(database)
    offer = Offer(
        {each.name: each for each in catalog.estimators()},
        {each.name: each for each in catalog.transformers()},
        {each.name: each for each in registry.catalog()},
        [pool.name for pool in pools],
    )
    for installed in (each for pool in pools for each in pool.installations):
        offer.estimators.update((each.name, each) for each in installed.estimators)
        offer.transformers.update((each.name, each) for each in installed.transformers)
        offer.metrics.update((each.name, each) for each in installed.metrics)
    return offer
