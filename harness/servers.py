"""Throwaway Postgres and Redis servers, from the installed binaries."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from uuid import uuid4

import psutil
import psycopg
import redis


def wait_for(condition, seconds=60, every=0.02):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up after {seconds} s"
        time.sleep(every)
    return found


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def postgres_program(name):
    """Debian keeps the server's programs off the PATH."""
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    return debian[-1] if debian else shutil.which(name)


def servers_are_installed():
    return bool(postgres_program("initdb") and shutil.which("redis-server"))


class Server:
    stop_signal = signal.SIGTERM

    def __init__(self):
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="tenfold-test-"))
        self.options = {"cwd": self.folder, "stdout": subprocess.DEVNULL}
        self.options["stderr"] = subprocess.DEVNULL

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        self.process = subprocess.Popen(self.command(), **self.options)
        wait_for(self.answers)

    def stop(self):
        self.process.send_signal(self.stop_signal)
        self.process.wait()


class Postgres(Server):
    stop_signal = signal.SIGQUIT  # As abrupt as a crash: the next start replays the log.

    def __init__(self):
        super().__init__()
        if os.geteuid() == 0:  # Postgres will not run as root.
            shutil.chown(self.folder, "nobody")
            self.options["user"] = "nobody"
        initdb = [postgres_program("initdb"), "-D", "data", "-U", "postgres", "-A", "trust"]
        subprocess.run([*initdb, "-E", "UTF8", "--no-locale", "-N"], check=True, **self.options)

    def command(self):
        listen = ["-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        return [postgres_program("postgres"), "-D", "data", *listen]

    def url(self, database="postgres"):
        return f"postgresql://postgres@127.0.0.1:{self.port}/{database}"

    def answers(self):
        try:
            psycopg.connect(self.url()).close()
        except psycopg.OperationalError:
            return False
        return True

    def new_database(self):
        name = f"db_{uuid4().hex}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)


class Redis(Server):
    """Keeps nothing on disk, so a restart loses every message."""

    def command(self):
        listen = ["--bind", "127.0.0.1", "--port", str(self.port)]
        return ["redis-server", *listen, "--save", "", "--databases", "1000"]

    def url(self, database=0):
        return f"redis://127.0.0.1:{self.port}/{database}"

    def client(self, **options):
        return redis.Redis("127.0.0.1", self.port, retry=None, **options)

    def answers(self):
        try:
            with self.client() as client:
                return client.ping()
        except redis.ConnectionError:
            return False

    def new_database(self):
        self.databases_used = getattr(self, "databases_used", 0) + 1
        return self.url(self.databases_used)
