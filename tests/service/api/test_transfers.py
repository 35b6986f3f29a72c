"""No caller holds a connection, a place or a buffer by doing nothing."""

import socket
import sys
from contextlib import AsyncExitStack, contextmanager
from threading import Thread
from time import sleep
from types import SimpleNamespace

import anyio
import pandas as pd
import pytest
import uvicorn
from fastapi import FastAPI, Request, Response

from harness.jobs import QUICK, noisy_table
from harness.large_inputs import head_of, rest_of, stalled
from harness.servers import wait_for
from tenfold.db.deployment import Deployment
from tenfold.jobs import exports, spooling
from tenfold.settings import Settings
from tenfold.spec.problem import TenfoldError
from tenfold.storage.store import Store
from tenfold_service.api import transfers
from tenfold_service.api.bodies import limited_stream
from tenfold_service.api.connections import guarded_protocol
from tenfold_service.api.problems import answer_errors_as_problems

SECONDS = 0.4
LARGE = 30 << 20


@contextmanager
def serving(seconds, most):
    app = FastAPI()
    answer_errors_as_problems(app)
    settings = Settings(transfer_timeout_seconds=seconds)
    app.state.service = SimpleNamespace(deployment=SimpleNamespace(settings=settings))

    @app.post("/")
    async def count(request: Request, wait: float = 0):
        await anyio.sleep(wait)
        return sum([len(chunk) async for chunk in limited_stream(request, LARGE)])

    @app.get("/")
    async def large():
        return Response(bytes(LARGE))

    config = uvicorn.Config(app, http=guarded_protocol(seconds, most), log_config=None)
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server.port = listener.getsockname()[1]
        (thread := Thread(target=server.run, args=([listener],))).start()
        try:
            yield server
        finally:
            server.should_exit = server.force_exit = True
            thread.join()


@pytest.fixture(scope="module")
def server():
    with serving(SECONDS, 100) as server:
        yield server


@pytest.mark.parametrize("sent", [b"", b"GET / HTTP/1.1\r\nHost: 127."])
def test_unfinished_headers_end_the_connection(server, sent):
    assert rest_of(stalled(server.port, sent)) == b""


def test_endless_headers_are_refused(server):
    answer = rest_of(stalled(server.port, b"GET / HTTP/1.1\r\nLong: " + b"x" * 140_000))
    assert answer.startswith(b"HTTP/1.1 400")


def test_a_body_that_stalls_is_refused(server):
    answer = rest_of(stalled(server.port, head_of("POST", "/", 100) + b"some"))
    assert answer.startswith(b"HTTP/1.1 408")
    assert b"body_timeout" in answer


def test_a_steady_body_and_a_slow_answer_may_outlast_the_time_out(server):
    with stalled(server.port, head_of("POST", "/", 12 * 20_000)) as connection:
        for _ in range(12):
            sleep(SECONDS / 8)
            connection.sendall(bytes(20_000))
        assert connection.recv(99).startswith(b"HTTP/1.1 200")
    with stalled(server.port, head_of("POST", f"/?wait={2 * SECONDS}")) as connection:
        assert connection.recv(99).startswith(b"HTTP/1.1 200")


def test_a_paused_download_is_dropped(server):
    connection = stalled(server.port, head_of("GET", "/"))
    assert connection.recv(99).startswith(b"HTTP/1.1 200")
    wait_for(lambda: not server.server_state.connections)
    assert len(rest_of(connection)) < LARGE / 2


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems buffer differently")
def test_a_steady_download_may_be_slower_than_the_systems_buffers_empty(server):
    with socket.create_connection(("127.0.0.1", server.port)) as connection:
        connection.sendall(head_of("GET", "/"))
        taken = 0
        while taken < LARGE:
            sleep(SECONDS / 10 if taken < 2 << 20 else 0)
            chunk = connection.recv(1 << 16)
            assert chunk, "The connection was dropped"
            taken += len(chunk)


def test_past_the_cap_the_oldest_idle_connection_makes_room():
    with serving(60, most=2) as server:
        oldest = stalled(server.port, b"")
        wait_for(lambda: server.server_state.connections)
        sleep(0.01)
        with stalled(server.port, b""), stalled(server.port, head_of("POST", "/")) as newest:
            assert newest.recv(99).startswith(b"HTTP/1.1 200")
            assert rest_of(oldest) == b""


def test_one_project_cannot_take_every_place():
    async def crowd():
        places = transfers.Transfers(wait_seconds=0.2)
        async with AsyncExitStack() as held:
            for _ in range(transfers.FOR_A_PROJECT):
                await held.enter_async_context(places.place("a"))
            with pytest.raises(TenfoldError, match="Too many transfers"):
                await held.enter_async_context(places.place("a"))
            await held.enter_async_context(places.place("b"))
        async with places.place("a"):
            pass

    anyio.run(crowd)


def test_a_line_that_moves_may_outlast_the_time_out(monkeypatch):
    monkeypatch.setattr(transfers, "FOR_A_PROJECT", 1)
    places, served = transfers.Transfers(wait_seconds=0.2), []

    async def transfer(number):
        async with places.place("a"):
            await anyio.sleep(0.02)
            served.append(number)

    async def crowd():
        async with anyio.create_task_group() as group:
            for number in range(25):
                group.start_soon(transfer, number)

    anyio.run(crowd)
    assert served == list(range(25))


def test_a_table_is_the_same_in_any_number_of_spools_and_pieces(embedded, monkeypatch):
    job = embedded.evaluate(noisy_table(), models=[QUICK, {"estimator": "Ridge"}])
    settings = Settings(home=embedded.settings["home"])
    deployment = Deployment(settings, embedded.database, Store(settings), print)
    [(project,)] = embedded.sql(f"SELECT project FROM jobs WHERE id = '{job['id']}'")
    monkeypatch.setattr(spooling, "SPOOL_BYTES", 2000)
    monkeypatch.setattr(spooling, "PIECE_BYTES", 1000)
    monkeypatch.setattr(exports, "ROWS_PER_PIECE", 150)
    for name, table in (
        ("predictions", exports.predictions_table),
        ("splits", exports.splits_table),
    ):
        pieces = list(table(deployment, project, job["id"]).pieces)
        assert max(piece.nbytes for piece in pieces) < 1100
        joined = pd.concat([piece.to_pandas() for piece in pieces], ignore_index=True)
        pd.testing.assert_frame_equal(joined, embedded.table(job, name))
