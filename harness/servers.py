"""Throwaway servers on loopback, from the installed binaries."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from select import select
from threading import Thread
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


def system_program(name):
    found = shutil.which(name) or shutil.which(name, path="/usr/sbin")
    assert found, f"this trial needs {name} installed"
    return found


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

    def answers(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def unprivileged(self):
        """For a server that will not run as root."""
        if os.geteuid() == 0:
            shutil.chown(self.folder, "nobody")
            self.options["user"] = "nobody"


class Postgres(Server):
    stop_signal = signal.SIGQUIT  # As abrupt as a crash: the next start replays the log.

    def __init__(self, standby_of=None):
        super().__init__()
        self.unprivileged()
        if standby_of:
            copy = [postgres_program("pg_basebackup"), "-D", "data", "-d", standby_of.url()]
            subprocess.run([*copy, "-R", "-N", "-c", "fast"], check=True, **self.options)
            return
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
        self.sql(f"CREATE DATABASE {name}")
        return self.url(name)

    def sql(self, statement):
        with psycopg.connect(self.url(), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def switch_to(self, standby):
        """A planned failover. This server comes back at once, as the other's standby."""
        self.process.send_signal(signal.SIGINT)  # It first sends the standby all of its log.
        self.process.wait()
        standby.sql("SELECT pg_promote()")
        (self.folder / "data/standby.signal").touch()
        follow = f"primary_conninfo = '{standby.url()}'\n"
        (self.folder / "data/postgresql.auto.conf").write_text(follow)
        self.start()

    def is_followed(self):
        return self.sql("SELECT 1 FROM pg_stat_replication WHERE state = 'streaming'")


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

    @contextmanager
    def as_replica(self):
        """Of itself, which is as read-only as any."""
        with self.client() as client:
            client.replicaof("127.0.0.1", self.port)
            try:
                yield
            finally:
                client.replicaof("NO", "ONE")

    def new_database(self):
        self.databases_used = getattr(self, "databases_used", 0) + 1
        return self.url(self.databases_used)


class Endpoint:
    """An address that follows the primary, as a managed service's does.

    New connections go to `target`. Open ones stay where they are.
    """

    def __init__(self, target):
        self.target = target
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]

    def __enter__(self):
        Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                Thread(target=self._join, args=self._listener.accept()[:1], daemon=True).start()

    def _join(self, near):
        address = ("127.0.0.1", self.target.port)
        with suppress(OSError), near, socket.create_connection(address) as far:
            while True:
                for source in select([near, far], [], [])[0]:
                    if not (data := source.recv(1 << 16)):
                        return
                    (far if source is near else near).sendall(data)


def certificate(folder, name="localhost"):
    """A self-signed certificate, which is also its own CA, and its key."""
    pem, key = folder / f"{name}.pem", folder / f"{name}.key"
    subject = ["-subj", f"/CN={name}", "-addext", f"subjectAltName=DNS:{name}"]
    new_key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes"]
    command = ["openssl", "req", "-x509", *new_key, *subject, "-out", pem, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    return pem, key


class TlsRedis(Redis):
    """Also listens with TLS, on `tls_port`, as `name`."""

    def __init__(self, name="localhost"):
        super().__init__()
        self.tls_port = free_port()
        self.certificate, self.key = certificate(self.folder, name)

    def command(self):
        files = ["--tls-cert-file", self.certificate, "--tls-key-file", self.key]
        listen = ["--tls-port", str(self.tls_port), "--tls-auth-clients", "no"]
        return [*super().command(), *files, *listen]


class PgBouncer(Server):
    """In transaction mode, with few enough server connections that clients must share them."""

    def __init__(self, postgres, size=4):
        super().__init__()
        self.postgres = postgres
        self.unprivileged()
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port} user=postgres\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\n"
            "unix_socket_dir =\nauth_type = any\npool_mode = transaction\n"
            f"default_pool_size = {size}\nserver_round_robin = 1\nserver_login_retry = 1\n"
        )

    def command(self):
        return [system_program("pgbouncer"), "pgbouncer.ini"]

    def url(self, direct_url):
        return direct_url.replace(f":{self.postgres.port}/", f":{self.port}/")


class Nginx(Server):
    """TLS in front of `upstream`, under /ml/tenfold/. An upstream that ends in / strips that."""

    def __init__(self, upstream):
        super().__init__()
        self.certificate, key = certificate(self.folder)
        self.folder.chmod(0o755)
        self.origin = f"https://localhost:{self.port}"
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        (self.folder / "nginx.conf").write_text(f"""
            daemon off; pid nginx.pid; events {{}}
            http {{
                access_log off; {" ".join(f"{kind}_temp_path {kind};" for kind in kinds)}
                server {{
                    listen 127.0.0.1:{self.port} ssl;
                    ssl_certificate {self.certificate}; ssl_certificate_key {key};
                    location / {{ return 404; }}
                    location /ml/tenfold/ {{
                        proxy_pass {upstream};
                        proxy_set_header Host $http_host;
                        proxy_http_version 1.1;
                        proxy_read_timeout 330s;
                        proxy_request_buffering off;
                        client_max_body_size 0;
                    }}
                }}
            }}""")

    def command(self):
        return [system_program("nginx"), "-p", self.folder, "-c", "nginx.conf", "-e", "stderr"]
