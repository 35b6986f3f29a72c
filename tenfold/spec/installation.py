"""What a worker has installed, as it reports it and as the catalog shows it."""

from tenfold.spec.base import Params, Report, Task
from tenfold.spec.scores import MetricInfo


class TransformerInfo(Report):
    name: str
    params: Params
    """Each parameter with its default, or null where it has none."""
    required: list[str]
    class_path: str | None = None
    """The module that defines the class, and its name there, joined by a dot."""
    distribution: str | None = None
    """For a plugin: its package, by which `versions` lists it."""


class EstimatorInfo(TransformerInfo):
    task: Task | None
    """Null where it follows from what the estimator holds."""


class Installation(Report):
    versions: dict[str, str]
    """Of Tenfold, and of each library or plugin that can change a number."""
    names: list[str]
    """The boosters and plugins that it can run. Every worker has the rest of the catalog."""
    unavailable: dict[str, str] = {}
    """Those that are installed but cannot load, each with the reason."""
    estimators: list[EstimatorInfo] = []
    transformers: list[TransformerInfo] = []
    metrics: list[MetricInfo] = []


class PoolInstallation(Installation):
    workers: int
    """How many live workers have it."""
    slots: int


class Pool(Report):
    name: str
    installations: list[PoolInstallation]
    """One for each kind of worker seen in the last 30 days, the latest first."""
