"""Builds the image with Buildah, which needs no engine, and runs a job in it. Run it as root."""

import argparse
import secrets
import shutil
import signal
import ssl
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from os import killpg
from pathlib import Path

import httpx
import numpy as np
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, cross_val_score

from harness.jobs import noisy_table
from harness.manuals import ROOT
from harness.servers import wait_for
from harness.service import Service

ISOLATION = ("--isolation", "chroot")


def output_of(*command):
    return subprocess.check_output(command, text=True).strip()


def base_from(root, buildah):
    """An image of a Debian made by debootstrap, which trusts what this host trusts."""
    if not root.exists():
        packages = "--include=python3,python3-venv,ca-certificates"
        subprocess.run(["debootstrap", "--variant=minbase", packages, "bookworm", root], check=True)
    shutil.copy(ssl.get_default_verify_paths().cafile, root / "etc/ssl/host.crt")
    container = output_of(*buildah, "from", "scratch")
    output_of(*buildah, "add", container, root, "/")
    path = "PATH=/usr/local/bin:/usr/sbin:/usr/bin"
    output_of(*buildah, "config", "--env", path, "--env", "PIP_CERT=/etc/ssl/host.crt", container)
    output_of(*buildah, "commit", "--rm", container, "tenfold-base")
    return "localhost/tenfold-base"


@contextmanager
def serving(run, service):
    port = str(service.port)
    process = subprocess.Popen([*run, "tenfold", "serve", "--port", port], start_new_session=True)

    def is_ready():
        assert process.poll() is None, "the server stopped"
        with suppress(httpx.TransportError):
            return service.http.get("/readyz").is_success

    try:
        wait_for(is_ready, 300, every=1)
        yield
    finally:
        with suppress(ProcessLookupError):
            killpg(process.pid, signal.SIGKILL)
        process.wait()


def check_job(service):
    table = noisy_table()
    names = ["LinearRegression", "LGBMRegressor", "XGBRegressor"]
    models = [{"estimator": name, "preprocess": "none"} for name in names]
    request = service.request(table, models=models, metrics=["r2"], cv={"method": "kfold"})
    job = service.wait(service.submit(request), seconds=300)
    scores = {result["model"]: result["scores"]["r2"]["value"] for result in job["results"]}
    splitter = KFold(5, shuffle=True, random_state=0)
    expected = cross_val_score(LinearRegression(), table.drop(columns="y"), table.y, cv=splitter)
    np.testing.assert_allclose(scores["LinearRegression"], expected.mean(), rtol=1e-9)
    print(f"In the image: {scores}. scikit-learn, outside it: {expected.mean()}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--base", help="an image to build from, in place of the Dockerfile's")
    parser.add_argument("--debian", type=Path, help="a folder to keep a debootstrap base in")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="tenfold-image-") as name:
        folder = Path(name)
        folder.chmod(0o755)  # The image's user must reach its own root.
        buildah = ["buildah", "--storage-driver", "vfs", "--root", folder / "images"]
        buildah += ["--runroot", folder / "run"]
        base = base_from(given.debian, buildah) if given.debian else given.base
        build = [*buildah, "build", *ISOLATION, "--tag", "tenfold"]
        subprocess.run(
            [*build, *(["--build-arg", f"BASE={base}"] if base else []), ROOT], check=True
        )

        container = output_of(*buildah, "from", "--pull-never", "localhost/tenfold")
        key = secrets.token_hex(24)
        run = [*buildah, "run", *ISOLATION, "--env", f"TENFOLD_API_KEY={key}"]
        run += ["--volume", f"{ROOT / 'examples'}:/data:ro", container, "--"]
        assert output_of(*run, "id", "-u") == "10001"
        subprocess.run([*run, "tenfold", "run", "--job", "/data/job.yaml"], check=True)
        service = Service(folder / "caller", api_key=key)
        with serving(run, service):
            check_job(service)
        subprocess.run([*run, "tenfold", "backup", "/tmp/backup"], check=True)


if __name__ == "__main__":
    main()
