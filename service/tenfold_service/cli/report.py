"""A job, for a person to read."""

from rich.console import Console
from rich.text import Text

from tenfold_client.documents import JobDocument
from tenfold_client.progress import printable


def print_report(job: JobDocument) -> None:
    for result in job["results"]:
        for metric, score in result["scores"].items():
            Console().print(Text(printable(f"{result['model']} {metric} {score['value']}")))
