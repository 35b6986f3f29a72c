"""The label boxes of a list, which forgive how a label is typed."""

from pydantic import Field

from tenfold.db.deployment import Deployment
from tenfold.jobs.labels import labels_like
from tenfold_service.dashboard.forms import Filters


class LabelFilters(Filters):
    label: list[str] = Field(default=[], max_length=10)

    def settle_labels(self, deployment: Deployment, project: str) -> dict[str, list[str]]:
        """Respells each label that fits one of the project's. Gives the rest, and what they fit."""
        filled = filter(str.strip, self.label)
        fits = {typed: labels_like(deployment, project, typed) for typed in filled}
        meant = (found[0] if len(found) == 1 else typed for typed, found in fits.items())
        self.label = list(dict.fromkeys(meant))
        return {typed: found for typed, found in fits.items() if len(found) != 1}
