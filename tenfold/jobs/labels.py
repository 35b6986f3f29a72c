"""Finding the labels that a person may have meant."""

from sqlalchemy import func, select

from tenfold.db.deployment import Deployment
from tenfold.db.tables import jobs, labels

MOST_MATCHES = 12


def labels_like(deployment: Deployment, project: str, typed: str) -> list[str]:
    """The project's label that is spelled so, or else those that are spelled nearly so.

    Near means but for letter case, spaces at the ends of its parts, or `=` or a space for the
    colon. A key or a value alone is near every label that has it.
    """
    key, value = (func.lower(func.trim(column)) for column in labels.c["key", "value"])
    exact_key, colon, exact_value = typed.partition(":")
    typed = typed.strip()
    near = (key == func.lower(typed)) | (value == func.lower(typed))
    if separator := next((each for each in ":= " if each in typed), None):
        before, after = (part.strip() for part in typed.split(separator, 1))
        near |= (key == func.lower(before)) & ((value == func.lower(after)) | (not after))
    own = select(*labels.c["key", "value"]).join(jobs).where(jobs.c.project == project)
    exact = own.where(labels.c.key == exact_key, labels.c.value == exact_value).limit(1)
    nearly = own.where(near).distinct().order_by(*labels.c["key", "value"]).limit(MOST_MATCHES)
    with deployment.database.reading() as connection:
        found = (colon and connection.execute(exact).all()) or connection.execute(nearly).all()
    return [":".join(each) for each in found]
