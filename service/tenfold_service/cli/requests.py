"""Putting a request together from a job file and options. The service does the checking."""

from pathlib import Path

from tenfold_client.documents import Json
from tenfold_client.request.sources import SOURCE_FIELDS, is_uri
from tenfold_service.cli.exits import WRONG_USAGE, exit_with
from tenfold_service.cli.job_files import parse_value


def pairs(items: list[str] | None, option: str) -> list[tuple[str, str]]:
    found = []
    for item in items or ():
        key, equals, value = item.partition("=")
        if not (key and equals):
            exit_with(f"{option} takes NAME=VALUE; got {item!r}.", WRONG_USAGE)
        found.append((key, value))
    return found


def values(items: list[str] | None, option: str) -> Json:
    return {key: parse_value(text, option) for key, text in pairs(items, option)}


def names(items: list[str] | None) -> list[str] | None:
    """Repeated or comma-separated. A JSON list allows a name that holds a comma."""
    found: list[str] = []
    for item in items or ():
        is_list = item.startswith('["')
        found += (
            parse_value(item, "A list of names") if is_list else map(str.strip, item.split(","))
        )
    return found or None


def metrics(items: list[str] | None) -> list[str | Json] | None:
    """Names, of which each may have parameters, as in `cost:fp=1,fn=10,roc_auc`, or be JSON."""
    found: list[Json] = []
    for item in items or ():
        if item.startswith("{"):
            found.append(parse_value(item, "--metric"))
            continue
        owner = None
        for part in map(str, names([item]) or ()):
            if ":" in (start := part.partition("=")[0]) or start == part:
                name, _, part = part.partition(":")
                found.append(owner := {"metric": name})
            if owner is None:
                exit_with(f"--metric takes NAME or NAME:A=1,B=2; got {item!r}.", WRONG_USAGE)
            for key, text in pairs([part] if part else None, "A parameter in --metric"):
                owner[key] = text if key == "name" else parse_value(text, "--metric")
    return [each["metric"] if list(each) == ["metric"] else each for each in found] or None


def section(parent: Json, name: str) -> Json:
    if parent.get(name) is None:
        parent[name] = {}
    if not isinstance(found := parent[name], dict):
        exit_with(f"The job's {name} must be a mapping of fields; got {found!r:.80}.", WRONG_USAGE)
    return found


def override(parent: Json, name: str | None, fields: Json) -> None:
    """Options win over the job file. Those that were not given change nothing."""
    if given := {key: value for key, value in fields.items() if value is not None}:
        (parent if name is None else section(parent, name)).update(given)


def set_source(dataset: Json, data: str | None, job_file: Path | None) -> None:
    """A path becomes absolute: DATA from here, and a job file's `uri` from that file's folder."""
    if data is not None:
        for field in SOURCE_FIELDS:
            dataset.pop(field, None)
        dataset["uri"] = data
    if not any(map(dataset.get, SOURCE_FIELDS)):
        remedy = "Give DATA (a file, folder or URL), or --job with a dataset."
        unnamed = f"{str(job_file)!r} names no data. Give it a dataset.uri."
        exit_with(unnamed if job_file else remedy, WRONG_USAGE)
    if isinstance(uri := dataset.get("uri"), str) and not is_uri(uri):
        folder = job_file.parent if job_file and data is None else Path()
        try:
            path = (folder / Path(uri).expanduser()).absolute()
            # A job file's path may be one that only the service has.
            usable = data is None or path.is_file() or path.is_dir()
        except (OSError, RuntimeError):
            usable = False
        if not usable:
            exit_with(f"There is no regular file or folder {uri!r}.", WRONG_USAGE)
        dataset["uri"] = str(path)


def read_options(items: list[str] | None) -> Json:
    """Text stays as typed, so that `delimiter=,` and `sheet=2024` need no quotes."""
    read: Json = {}
    for key, text in pairs(items, "--read"):
        if key == "types" and text.startswith("{"):
            read[key] = parse_value(text, "--read")
        elif key == "types":
            types = (each.rpartition(":")[::2] for each in names([text]) or ())
            read.setdefault(key, {}).update(types)
        elif key in ("missing", "column_names"):
            read.setdefault(key, []).extend(names([text]))
        elif key == "skip_lines":
            read.setdefault(key, []).extend(parse_value(f"[{text.strip('[]')}]", "--read"))
        else:
            is_text = key not in ("header_row", "header", "quotes")
            read[key] = text if is_text else parse_value(text, "--read")
    return read


def set_parameters(request: Json, field: str, option: str, given: Json) -> None:
    """`alpha` goes to every model, and `Ridge.alpha` to that one."""
    models = request.get("models")
    for key, value in given.items():
        owner, _, parameter = key.rpartition(".")
        chosen = [
            model
            for model in (models if isinstance(models, list) else ())
            if isinstance(model, dict) and owner in ("", model.get("estimator"), model.get("name"))
        ]
        if not chosen:
            exit_with(
                f"{option} {key} has no model to go to. Add --model {owner or 'NAME'}.", WRONG_USAGE
            )
        for model in chosen:
            section(model, field)[parameter] = value


def set_threshold(request: Json, given: str | None) -> None:
    if given is None:
        return
    if not (isinstance(models := request.get("models"), list) and models):
        exit_with("--threshold has no model to go to. Add --model NAME.", WRONG_USAGE)
    threshold = {"threshold": parse_value(given, "--threshold")}
    request["models"] = [
        (each if isinstance(each, dict) else {"estimator": each}) | threshold for each in models
    ]


def add_analyses(request: Json, asked: dict[str, object], options: list[str] | None) -> None:
    """An option of an analysis also asks for it."""
    for name in filter(asked.get, asked):
        section(section(request, "analyses"), name)
    for key, text in pairs(options, "--analysis-option"):
        name, _, option = key.partition(".")
        if not option:
            exit_with(f"--analysis-option takes ANALYSIS.NAME=VALUE; got {key!r}.", WRONG_USAGE)
        if option == "train_sizes":
            text = f"[{text.strip('[]')}]"
        value = text if option == "model" else parse_value(text, "--analysis-option")
        section(section(request, "analyses"), name.replace("-", "_"))[option] = value


def grid_values(items: list[str] | None) -> Json:
    return {key: parse_value(f"[{text}]", "--grid") for key, text in pairs(items, "--grid")}


def add_bounds(request: Json, side: str, items: list[str] | None) -> None:
    for metric, bound in values(items, f"--{side}").items():
        rules = request.get("gate") or []
        if isinstance(rules, list):
            request["gate"] = [*rules, {"metric": metric, side: bound}]
