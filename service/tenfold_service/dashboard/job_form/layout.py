"""The shape of a whole request: the schema's, with the catalog's and the table's choices."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from tenfold.evaluation.splitters.time_series import SIZES
from tenfold.spec.dataset import Dataset
from tenfold.spec.installation import TransformerInfo
from tenfold.spec.scores import MetricInfo
from tenfold_service.dashboard.formats import words
from tenfold_service.dashboard.job_form.fields import Entries
from tenfold_service.dashboard.job_form.offer import Offer
from tenfold_service.dashboard.job_form.schema import (
    branches,
    by_tag,
    definition,
    described,
    record,
    request_schema,
    value_box,
    values_box,
)
from tenfold_service.dashboard.job_form.shapes import (
    Control,
    Pairs,
    Record,
    Rows,
    Shape,
    Ticks,
    Variant,
    WordOrRows,
    json_box,
)
from tenfold_service.dashboard.job_form.spelling import write_text, write_value
from tenfold_service.dashboard.job_form.table import Target
from tenfold_service.dashboard.job_form.words import (
    COMMON_ESTIMATORS,
    METHOD_HINTS,
    METHODS,
    TASKS,
    UNSET_MEANS,
)

MOST_COLUMNS_LISTED = 500
"""Past this, typing a name is quicker than finding it."""
SOURCE = ("uri", "connection", "table", "query", "read", "sha256")
BOOSTERS = ("LGBM", "XGB", "CatBoost", "HistGradientBoosting")
RANDOM_ONLY = ("shuffle", "stratify", "repeats", "test_folds", "keep_copies_together")


@dataclass
class Layout:
    offer: Offer
    entries: Entries
    dataset: Dataset | None = None
    target: Target | None = None
    is_upload: bool = True

    @cached_property
    def task(self) -> str | None:
        chosen = self.entries.peek("/task")
        return chosen if chosen in TASKS else self.target.task if self.target else None

    @property
    def _may_have_two_classes(self) -> bool:
        return self.task != "regression" and (self.target is None or self.target.values == 2)

    @property
    def may_choose_a_column(self) -> bool:
        """Whether the job may find a group or a time to split by, which the form cannot foresee."""
        is_auto = self.entries.peek("/cv/method") in ("", "auto")
        return is_auto and not (self._has("group") or self._has("time"))

    def _has(self, role: str) -> bool:
        return bool(self.entries.peek(f"/dataset/{role}"))

    def _column(self, blank: str = "None", *types: str) -> Control:
        columns = self.dataset.columns if self.dataset else []
        if not 0 < len(columns) <= MOST_COLUMNS_LISTED:
            return Control(placeholder="A column's name", suggestions="columns")
        names = [each.name for each in columns if not types or each.type in types]
        return Control(choices={"": {write_text(each): each for each in names}}, placeholder=blank)

    def _dataset(self) -> Record:
        target, positive = self._column("Choose a column"), value_box()
        target.expects = "Choose the column to predict."
        if classes := self.target and self.target.classes:
            positive.choices = {"": {write_value(each): str(each) for each in classes}}
            positive.placeholder = f"Default: {classes[0]}"
        unnamed = "Chosen if needed" if self.may_choose_a_column else "None"
        special: dict[str, Shape | None] = {
            "id": None,
            "target": target,
            "exclude": Ticks(),
            "group": self._column(unnamed),
            "time": self._column(unnamed, "datetime", "number"),
            "series": self._column("Found in the table"),
            "weight": self._column("None", "number"),
            "positive_label": positive,
        }
        applies = dict.fromkeys(SOURCE, not self.is_upload) | {
            "uri": not (self.is_upload or self._has("connection")),
            "connection": not (self.is_upload or self._has("uri")),
            "table": self._has("connection"),
            "query": self._has("connection"),
            "given_as": False,
            "series": self._has("time"),
            "positive_label": self._has("target") and self._may_have_two_classes,
        }
        return record(definition("DatasetRef"), special, lambda key: applies.get(key, True))

    def _cv(self, is_inner: bool = False) -> Variant:
        methods = by_tag(request_schema()["properties"]["cv"], "method")
        if is_inner:
            del methods["predefined"]

        def applies(method: str, key: str) -> bool:
            if key in ("final_test_size", "keep_copies_together", "copies_differ_in") and is_inner:
                return False
            if key == "copies_differ_in":
                return self.entries.peek("/cv/keep_copies_together") == "true"
            if key in RANDOM_ONLY and self._has("time"):
                return method not in ("auto", "holdout") and key != "keep_copies_together"
            if key == "seed" and method in ("leave_one_out", "time_series", "predefined"):
                return bool(self.entries.peek("/cv/final_test_size"))
            return method != "auto" or key not in SIZES or self._has("time")

        def options(method: str) -> Record:
            schema = methods.get(method, {})
            special: dict[str, Shape | None] = {"method": None, "column": self._column("Choose")}
            shapes = record(schema, special, lambda key: applies(method, key))
            for key in ("seed", "repeats", "test_folds", "shuffle", "keep_copies_together"):
                if shape := shapes.properties.get(key):
                    shape.is_folded = True
            # What every method shares goes last, after its own options.
            shared = ("final_test_size", "seed")
            ordered = dict(sorted(shapes.properties.items(), key=lambda each: each[0] in shared))
            return Record(properties=ordered, hint=METHOD_HINTS.get(method) or described(schema))

        named = {name: METHODS.get(name) or words(name) for name in methods}
        picker = Control(label="Method", placeholder=named.pop("auto"), choices={"": named})
        return Variant(tag="method", picker=picker, options=options, default="auto")

    def _params(self, info: TransformerInfo | None) -> Pairs:
        defaults = info.params if info else {}
        hint = f"It needs {', '.join(info.required)}." if info and info.required else ""
        return Pairs(
            key=Control(label="Parameter", placeholder="Add one", suggestions=list(defaults)),
            value=value_box(label="Value"),
            placeholders={key: f"Default: {write_value(each)}" for key, each in defaults.items()},
            hint=hint,
        )

    def _grids(self, info: TransformerInfo | None, hint: str) -> Rows:
        values = values_box(label="Values to try", placeholder="0.1, 1, 10")
        grid = Pairs(key=self._params(info).key, value=values)
        return Rows(item=grid, may_be_single=True, hint=hint, later_label="And another grid")

    def _steps(self, offered: Mapping[str, TransformerInfo], noun: str) -> Rows:
        def options(name: str) -> Record:
            params = self._params(offered.get(name))
            return record(definition("Step"), {"transformer": None, "params": params})

        names = {"": {name: name for name in offered}}
        step = Control(label=words(noun), placeholder=f"Add a {noun}", choices=names)
        return Rows(item=Variant(tag="transformer", picker=step, options=options))

    def _preprocessing(self) -> WordOrRows:
        ways = {"": {"none": "None", WordOrRows.LIST: "These steps"}}
        return WordOrRows(
            picker=Control(placeholder="Automatic", choices=ways),
            rows=self._steps(self.offer.transformers, "step"),
        )

    def _model_options(self, estimator: str) -> Record:
        info = self.offer.estimators.get(estimator)
        ranges = "With Most combinations: uniform(0, 1), loguniform(0.01, 10) or integer(1, 9) too."
        tuning: dict[str, Shape | None] = {
            "grid": self._grids(info, ranges),
            "cv": self._cv(is_inner=True),
        }
        special: dict[str, Shape | None] = {
            "estimator": None,
            "params": self._params(info),
            "grid": self._grids(info, "One result for each combination."),
            "preprocess": self._preprocessing(),
            "resample": self._steps(self.offer.samplers, "sampler"),
            "external": json_box(),
            "tune": record(definition("Tune"), tuning, has_tick=True),
        }
        applies = {
            "threshold": self._may_have_two_classes,
            "early_stopping": estimator.startswith(BOOSTERS),
            "resample": self.task != "regression" and bool(self.offer.samplers),
            "external": False,
        }
        options = record(definition("ModelSpec"), special, lambda key: applies.get(key, True))
        for key, shape in options.properties.items():
            shape.is_folded = key not in ("params", "grid")
        return options

    def _unsuited(self, name: str, task: str | None) -> str:
        if not (task and self.task) or task == self.task:
            return ""
        return (
            f"{name} is for {TASKS[task].lower()}, but the task is to predict "
            f"{TASKS[self.task].lower()}. Choose another, remove it, or change the task."
        )

    def _models(self) -> Rows:
        estimators = self.offer.estimators
        unsuited = {name: self._unsuited(name, each.task) for name, each in estimators.items()}
        suited = [name for name in estimators if not unsuited[name]]
        choices = {
            "Common": {name: name for name in COMMON_ESTIMATORS if name in suited},
            "Others": {name: name for name in suited if name not in COMMON_ESTIMATORS},
        }
        picker = Control(
            label="Model", placeholder="Add a model", choices=choices, unsuited=unsuited
        )
        return Rows(item=Variant(tag="estimator", picker=picker, options=self._model_options))

    def _suits_classes(self, metric: MetricInfo) -> bool:
        if self.target is None or metric.classes in (None, "any"):
            return True
        return (metric.classes == "two") == (self.target.values == 2)

    def _metrics(self) -> Rows:
        metrics = self.offer.metrics
        defined = by_tag(request_schema()["properties"]["metrics"]["items"], "metric")
        unsuited = {name: self._unsuited(name, each.task) for name, each in metrics.items()}
        named = {
            each.name: f"{each.name}: {each.description}"
            for each in sorted(metrics.values(), key=lambda each: bool(each.parameters))
            if not unsuited[each.name] and self._suits_classes(each)
        }
        picker = Control(
            label="Metric", placeholder="Add a metric", choices={"": named}, unsuited=unsuited
        )

        def options(name: str) -> Record:
            shapes = record(defined.get(name, {}), {"metric": None}).properties
            return Record(properties=dict(sorted(shapes.items(), key=lambda s: s[0] == "name")))

        return Rows(item=Variant(tag="metric", picker=picker, options=options, may_be_bare=True))

    def request(self) -> Record:
        found = self.target and self.target.task
        blank = "Choose one" if self.target else "From the target"
        task = Control(
            choices={"": TASKS}, placeholder=f"Default: {TASKS[found].lower()}" if found else blank
        )
        special: dict[str, Shape | None] = {
            "dataset": self._dataset(),
            "task": task,
            "cv": self._cv(),
            "models": self._models(),
            "metrics": self._metrics(),
            "analyses": record(branches(request_schema()["properties"]["analyses"])[0]),
            "labels": Pairs(
                key=Control(label="Label", placeholder="Add one", expects="Use no colon here."),
                value=Control(label="Value"),
            ),
            "pool": Control(placeholder="default", suggestions=self.offer.pools),
        }
        applies = {
            "normalize_weights": self._has("weight"),
            "skip_empty_group_or_time": self._has("group") or self._has("time"),
            "aim_at_positive_label": self._may_have_two_classes,
            "pool": bool(self.offer.pools),
        }
        shapes = record(request_schema(), special, lambda key: applies.get(key, True))
        shapes.properties["task"] = replace(task, hint="")
        for key, default in UNSET_MEANS.items():
            if isinstance(shape := shapes.properties[key], Control):
                shape.placeholder = f"Default: {default}"
        return shapes
