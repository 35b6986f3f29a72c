"""Trying each extra and plugin, to find what this installation can really run."""

from functools import cache

from tenfold.evaluation.estimators import catalog
from tenfold.evaluation.estimators.installed import installation
from tenfold.evaluation.estimators.registry import BUILT_IN, plugins
from tenfold.evaluation.metrics import registry as metrics
from tenfold.spec.installation import Installation


@cache
def loaded_installation() -> Installation:
    found = installation()
    for name in found.names:
        try:
            if name in BUILT_IN["estimator"] or name in plugins("estimator"):
                found.estimators.append(catalog.estimator_info(name))
            if name in BUILT_IN["transformer"] or name in plugins("transformer"):
                found.transformers.append(catalog.transformer_info(name))
            if name in plugins("metric"):
                found.metrics += [each for each in metrics.catalog() if each.name == name]
        except Exception as error:  # Importing runs another package's code.
            found.unavailable[name] = str(error)
    found.names = [name for name in found.names if name not in found.unavailable]
    return found
