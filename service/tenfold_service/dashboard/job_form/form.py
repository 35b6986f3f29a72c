"""The form as it stands: the fields that it shows, and the request that they make."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError

from tenfold.evaluation.core.model_names import with_names
from tenfold.spec.dataset import ColumnInfo
from tenfold.spec.names import quoted
from tenfold.spec.problem import FieldError, Problem, TenfoldError
from tenfold.spec.request import JobRequest
from tenfold_service.api.bodies import check_json
from tenfold_service.api.problems import problem_of
from tenfold_service.dashboard.job_form.fields import BLANK, Entries, Field
from tenfold_service.dashboard.job_form.layout import SOURCE, Layout
from tenfold_service.dashboard.job_form.offer import Offer
from tenfold_service.dashboard.job_form.spelling import printable_json, read_text
from tenfold_service.dashboard.job_form.table import Table, split_of, target_of
from tenfold_service.dashboard.job_form.words import in_form_words, label_of
from tenfold_service.dashboard.split_roles import SplitRoles

MOST_COLUMNS_SHOWN = 100
MOST_ROWS_SPLIT = 1_000_000
DECIDE_THE_SPLIT = ("dataset", "task", "cv", "skip_empty_group_or_time")
FIRST = ("target", "task", "positive_label")
SECTIONS = {
    "Source": ("", SOURCE),
    "Split": (
        "Chosen from the table",
        ("cv", "group", "time", "series", "skip_empty_group_or_time"),
    ),
    "Models": ("A linear one and a gradient-boosted one", ("models", "race")),
    "Metrics": (
        "Three that suit the task",
        ("metrics", "weight", "normalize_weights", "train_scores"),
    ),
    "Analyses": ("None", ("analyses",)),
}
"""What each says while it is blank, and its fields. Any other field goes under More."""
PYDANTIC_WORDS = re.compile(r"\w+ should |Field required")


@dataclass(frozen=True)
class Section:
    title: str
    blank: str
    fields: list[Field]


def _without_given_names(request: JobRequest) -> JobRequest:
    """A name that was made from a model would mislead once that model is changed."""
    nameless = [each.model_copy(update={"name": None}) for each in request.models]
    with suppress(TenfoldError):
        models = [
            bare if made.name == model.name and not model.external else model
            for model, bare, made in zip(
                request.models, nameless, with_names(nameless), strict=True
            )
        ]
        if with_names(models) == request.models:
            return request.model_copy(update={"models": models})
    return request


def entries_of(request: JobRequest, offer: Offer) -> list[tuple[str, str]]:
    """The form filled in. An upload's id is the page's, and already pins its data."""
    body = _without_given_names(request).model_dump(mode="json", exclude_defaults=True)
    if body["dataset"].pop("id", None):
        body["dataset"].pop("sha256", None)
    for metric in body.get("metrics", ()):
        if isinstance(metric, dict) and metric.get("name") == metric["metric"]:
            del metric["name"]
    if request.cv.seed == 0:
        del body["cv"]["seed"]
    if body.get("cv") == {"method": "auto"}:
        del body["cv"]
    # The form writes an empty one as a blank, which means the same.
    for holder, key in ((body, "analyses"), (body["dataset"], "exclude")):
        if not holder.get(key):
            holder.pop(key, None)
    return list(Layout(offer, Entries(())).request().fill("", body))


class JobForm:
    def __init__(
        self, entries: Entries, offer: Offer, table: Table | None, upload_id: str | None
    ) -> None:
        self._entries, self._table, self._upload_id = entries, table, upload_id
        self.dataset = table.dataset if table else None
        self._layout = Layout(offer, entries, self.dataset, is_upload=bool(upload_id))
        if table and (target := entries.peek("/dataset/target")):
            with suppress(TenfoldError):  # Running says what is wrong with it.
                self._layout.target = target_of(table, read_text(target))
        self._root = self._layout.request().read(entries, "", "")
        self.fields = {each.key: each for each in self._root.children}
        self.fields |= {each.key: each for each in self.fields.pop("dataset").children}
        self.may_choose_a_column = self._layout.may_choose_a_column
        self.error = ""
        """A refusal that belongs to no one field."""

    @property
    def first(self) -> list[Field]:
        return [self.fields[key] for key in FIRST if key in self.fields]

    @property
    def sections(self) -> list[Section]:
        left = {key: each for key, each in self.fields.items() if key not in (*FIRST, "exclude")}
        sections = [
            Section(title, blank, [left.pop(key) for key in keys if key in left])
            for title, (blank, keys) in SECTIONS.items()
        ]
        more = sorted(left.values(), key=lambda each: each.key != "labels")
        sections.append(Section("More", "Labels, a gate, a time limit", more))
        return [each for each in sections if each.fields]

    def _listed(self, key: str) -> list[str]:
        value = self.fields[key].value if key in self.fields else None
        return [str(each) for each in value] if isinstance(value, list) else []

    @property
    def left_out(self) -> set[str]:
        return set(self._listed("exclude"))

    def _ticked_among(self, typed: list[str]) -> list[str]:
        """Those that mean a column which is left out. A job forgives a name's letter case."""
        ticked = self.left_out
        others = {each.name for each in self.dataset.columns} - ticked if self.dataset else set()
        folded = {name.strip().casefold() for name in ticked}
        return [name for name in typed if name not in others and name.strip().casefold() in folded]

    def _check_features(self) -> None:
        """The job's own list loses what is ticked, unless that empties it. A model's does not."""
        for each in self._root.walk():
            if each.key == "features" and isinstance(each.value, list):
                ticked = self._ticked_among(list(map(str, each.value)))
                if ticked and (each.name.startswith("/models") or ticked == each.value):
                    each.error = f"Untick “Leave out” for {quoted(ticked)}, or change this list."

    def columns(self, sought: str) -> dict[str, ColumnInfo | None]:
        """The first that match, and all that are ticked, even those that the table lacks."""
        every = {each.name: each for each in self.dataset.columns} if self.dataset else {}
        sought = " ".join(sought.casefold().split())
        spelled = {name: " ".join(name.casefold().split()) for name in every}
        found = [name for name in every if sought in spelled[name]]
        found.sort(key=lambda name: spelled[name] != sought)
        shown = self.left_out.union(found[:MOST_COLUMNS_SHOWN])
        return {name: every.get(name) for name in (*every, *sorted(shown)) if name in shown}

    def _body(self) -> dict[str, Any]:
        body = {} if self._root.value is BLANK else dict(self._root.value)
        if not isinstance(given := body.get("dataset", {}), dict):
            raise TenfoldError("invalid_request", "The dataset must be a JSON object.")
        dataset = body["dataset"] = dict(given)
        if self._upload_id:
            dataset["id"] = self._upload_id
        if self._listed("features") and dataset.pop("exclude", None):
            ticked = set(self._ticked_among(self._listed("features")))
            dataset["features"] = [n for n in self._listed("features") if n not in ticked]
        if self._layout.task:  # Left to the API, it would follow the models and not the target.
            body["task"] = self._layout.task
        check_json(body)
        return body

    def split(self) -> SplitRoles | int | str:
        """The folds, their number alone, or why there are none to show."""
        if self._table is None or self._layout.target is None:
            return "Once there is a target, its split is drawn here."
        if self._table.dataset.rows > MOST_ROWS_SPLIT:
            return f"The split is drawn for tables of up to {MOST_ROWS_SPLIT:,} rows."
        try:
            body = {key: each for key, each in self._body().items() if key in DECIDE_THE_SPLIT}
            request = JobRequest.model_validate(body)
            return split_of(self._table, printable_json(request.to_json()))
        except ValidationError:
            return "The split is drawn here once its options are complete."
        except TenfoldError as error:
            return in_form_words(error.problem.detail)

    def request(self) -> JobRequest | None:
        """None if it cannot be run as it stands. The fields then say why."""
        for each in self._root.walk():
            each.error = each.error or each.fault
        self._check_features()
        if (target := self._layout.target) and not self._layout.task:
            self.fields["task"].error = (
                f"The target has {target.values} whole-number values, which could be classes or "
                "quantities. Choose which."
            )
        if dropped := self._entries.not_taken():
            labels = dict.fromkeys(f"“{label_of(name.rpartition('/')[2])}”" for name in dropped)
            self.error = (
                f"These no longer apply, and have been taken out: {', '.join(labels)}. "
                "Check the form, and run it again."
            )
        if self.error or self._root.has_error:
            return None
        try:
            return JobRequest.model_validate(body := self._body())
        except ValidationError as error:
            errors = [{**each, "loc": ("body", *each["loc"])} for each in error.errors()]
            self.refuse(problem_of(RequestValidationError(errors, body=body)))
        except TenfoldError as error:
            self.refuse(error.problem)
        return None

    def refuse(self, problem: Problem) -> None:
        """Says each part of a refusal beside the field that it is about."""
        if not problem.errors:
            self.error = in_form_words(problem.detail)
        for fault in problem.errors:
            is_about_key = problem.code == "unknown_parameter" or "match pattern" in fault.detail
            field = self._field_at(fault, is_about_key)
            if field.name in ("", "/dataset"):
                self.error = f"{self.error} {in_form_words(fault.detail)}".strip()
            elif not field.error:
                field.error = _plainly(field, fault.detail)
                inner = fault.pointer.removeprefix(field.pointer).rpartition("/")[2]
                if field.kind == "lines" and inner.isidentifier():  # Somewhere in a box of JSON.
                    field.error = f"{inner}: {field.error}"

    def _field_at(self, fault: FieldError, is_about_key: bool) -> Field:
        above = [f for f in self._root.walk() if f"{fault.pointer}/".startswith(f"{f.pointer}/")]
        # A pair's key and then its value have the same pointer.
        field = max(reversed(above), key=lambda each: len(each.pointer))
        if is_about_key and above[-2:-1] and above[-2].key == "key":
            return above[-2]
        # A fault of several options has their parent's pointer, and names one of them.
        inside = {each.key: each for each in field.children if each.text}
        named = re.findall(r"^\w+|(?<=cv\.)\w+|(?<=dataset\.)\w+|\w+_\w+", fault.detail)
        return next((inside[key] for key in named if key in inside), field)

    @property
    def is_refused(self) -> bool:
        return bool(self.error or self._root.has_error)

    @property
    def needs_reading_again(self) -> bool:
        """Whether a message recommends a read option, which only a new upload can be given."""
        messages = (self.error, *(each.error for each in self._root.walk()))
        return bool(self._upload_id) and any(re.search(r"\bread\.\w", each) for each in messages)


def _plainly(field: Field, detail: str) -> str:
    if not PYDANTIC_WORDS.match(detail):
        return in_form_words(detail)
    if field.expects:
        return field.expects
    return "Fill this in." if not field.is_filled else re.sub(r"^\w+", "This", detail)
