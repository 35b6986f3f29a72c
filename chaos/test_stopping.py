"""Stopping the API while it works."""

import signal
from concurrent.futures import ThreadPoolExecutor

from harness.jobs import noisy_table
from harness.servers import wait_for


def test_ctrl_c_does_not_wait_for_a_table_to_be_read(start_service):
    service = start_service(slots=1)
    fitters = set(wait_for(service.api.fit_processes))
    service.upload(noisy_table())
    [reader] = set(service.api.fit_processes()) - fitters
    reader.suspend()
    with ThreadPoolExecutor() as threads:
        upload = threads.submit(service.http.post, "/v1/datasets", content="x,y\n1,2\n3,5\n")
        scratch = service.settings["home"] / "scratch"
        wait_for(lambda: list(scratch.glob("*/upload")))
        service.api.signal_group(signal.SIGINT)
        try:
            assert service.api.popen.wait(20) == 0
        finally:
            service.api.kill()
    assert (upload.result().status_code, upload.result().json()["code"]) == (
        503,
        "read_interrupted",
    )
    assert not reader.is_running()
    assert not list(scratch.iterdir())
