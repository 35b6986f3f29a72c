"""What all analyses share in a request and in a job. Each one's own file has the rest."""

from dataclasses import dataclass, field
from typing import Any

from pydantic import GetJsonSchemaHandler, TypeAdapter
from pydantic.json_schema import JsonSchemaValue

from tenfold.spec.base import Report
from tenfold.spec.problem import Problem


class ModelReport(Report):
    model: str
    """The result that was analysed."""


class FailedAnalysis(Report):
    """Stands in for a report. The job's scores are not affected."""

    error: Problem


@dataclass(eq=False)
class TypeByKey:
    """Gives each key of a JSON object its type in the OpenAPI document. It validates nothing."""

    types: dict[str, Any] = field(default_factory=dict)

    def __get_pydantic_json_schema__(
        self, _: Any, handler: GetJsonSchemaHandler
    ) -> JsonSchemaValue:
        schemas = {key: handler(TypeAdapter(each).core_schema) for key, each in self.types.items()}
        return {"type": "object", "properties": schemas, "additionalProperties": False}


# The registry of analyses, which lies in a layer above, fills these in.
OPTIONS = TypeByKey()
REPORTS = TypeByKey()
