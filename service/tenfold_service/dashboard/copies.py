"""A job's request as text that runs it again elsewhere. In each, users' text is only data."""

import shlex
from dataclasses import dataclass
from pprint import pformat

from tenfold.spec.request import JobRequest
from tenfold_service.dashboard.job_form.spelling import printable_json


@dataclass(frozen=True)
class Copy:
    title: str
    text: str


def copies_of(request: JobRequest, url: str, needs_key: bool) -> dict[str, Copy]:
    """By the ending of a file's name."""
    body = request.to_json()
    text = printable_json(body, indent=2)
    # A quoted here-document expands nothing, and no line of JSON is a bare word.
    curl = [
        f"curl --silent --show-error --fail-with-body {shlex.quote(f'{url}/v1/jobs')}",
        *(['--header "Authorization: Bearer $TENFOLD_API_KEY"'] if needs_key else []),
        "--header 'Content-Type: application/json'",
        f"--data-binary @- <<'JSON'\n{text}\nJSON\n",
    ]
    python = [
        "from tenfold_client import Client\n",
        f"request = {pformat(body, sort_dicts=False)}",
        f"client = Client({url!r})" + ("  # The key is TENFOLD_API_KEY." if needs_key else ""),
        "job = client.submit_request(request).wait()",
        "print(job.results())\n",
    ]
    return {
        "json": Copy("JSON", f"{text}\n"),
        "sh": Copy("curl", " \\\n  ".join(curl)),
        "py": Copy("Python", "\n".join(python)),
    }
