from uuid import uuid4

import pytest


class Series:
    """Runs gated jobs that share their labels."""

    def __init__(self, service):
        self.service, self.name = service, uuid4().hex
        self.labels = {"series": self.name}

    def run(self, frame, target, *rules, **fields):
        return self.service.evaluate(frame, target, labels=self.labels, gate=list(rules), **fields)

    def scores(self, **query):
        return self.service.items("/v1/scores", label=f"series:{self.name}", **query)


@pytest.fixture
def series(embedded):
    return Series(embedded)


@pytest.fixture
def series_on_each_database(service):
    return Series(service)
