"""The client's types of the service's JSON have the fields of the OpenAPI document."""

import json
from typing import is_typeddict

import pytest

from harness.manuals import ROOT
from tenfold_client import documents
from tenfold_client.request.options import DatasetOptions, JobOptions
from tenfold_client.request.sources import SOURCE_FIELDS
from tenfold_client.results import tables

SCHEMAS = json.loads((ROOT / "openapi/openapi.json").read_text())["components"]["schemas"]
TYPES = {name: each for name, each in vars(documents).items() if is_typeddict(each)}


def fields_of(name):
    return (SCHEMAS.get(name) or SCHEMAS[f"{name}-Input"])["properties"].keys()


@pytest.mark.parametrize("name", TYPES)
def test_each_type_has_the_fields_of_its_schema(name):
    assert TYPES[name].__annotations__.keys() == fields_of(name.removesuffix("Document"))


def test_the_options_are_the_fields_of_a_request():
    of_dataset = fields_of("DatasetRef") - {"target", *SOURCE_FIELDS}
    assert DatasetOptions.__annotations__.keys() == of_dataset
    assert JobOptions.__annotations__.keys() == of_dataset | fields_of("JobRequest") - {"dataset"}


def test_the_table_of_scores_has_every_field():
    assert list(fields_of("ScoreItem")) == tables.SCORE_COLUMNS
