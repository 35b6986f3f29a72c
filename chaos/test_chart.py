"""The Helm chart, as far as it can be checked with no cluster."""

import os
import shutil
import signal
import subprocess

import kubernetes_validate
import pytest
import yaml

from harness.jobs import QUICK, noisy_table
from harness.manuals import ROOT, blocks
from harness.servers import wait_for
from harness.service import Service

LEAST = {"image": "tenfold:1", "secret": "tenfold", "store": {"claim": "store"}}
ODD_NAMES = ["a_b", "a-b", "7", "no", "x" * 62 + "_"]
MOST = LEAST | {
    "env": {"TENFOLD_CACHE_BYTES": 8 * 1024**3, "TENFOLD_ALLOWED_URIS": ["/data", "s3://ml"]},
    "imagePullSecrets": [{"name": "registry"}],
    "serviceAccount": "tenfold",
    "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}],
    "volumeMounts": [{"name": "data", "mountPath": "/data", "readOnly": True}],
    "pools": {name: {} for name in ODD_NAMES}
    | {
        "idle": {"replicas": 0, "nodeSelector": {"gpu": "yes"}, "tolerations": [{"key": "gpu"}]},
        "big_gpu": {"image": "vision:3", "slots": 1, "maxReplicas": 9, "drainSeconds": 60},
    },
}


def helm(*arguments, values):
    if not shutil.which("helm"):
        assert not os.environ.get("CI"), "Helm must be installed"
        pytest.skip("Helm is not installed")
    command = ["helm", *arguments, ROOT / "chart", "--values", "-"]
    return subprocess.run(command, input=yaml.dump(values), capture_output=True, text=True)


def render(values):
    done = helm("template", "tenfold", values=values)
    assert done.returncode == 0, done.stderr
    return [each for each in yaml.safe_load_all(done.stdout) if each]


def of_kind(objects, kind):
    return [each for each in objects if each["kind"] == kind]


def pod(workload):
    return workload["spec"]["template"]["spec"]


def container(workload):
    return pod(workload)["containers"][0]


def pools(objects):
    deployments = [(container(each)["args"], each) for each in of_kind(objects, "Deployment")]
    return {args[2]: each for args, each in deployments if args[0] == "worker"}


@pytest.mark.parametrize("kubernetes", ["1.30", "1.37"])
def test_it_passes_lint_and_the_schemas(kubernetes):
    [documented] = blocks("docs/reference/containers.md", "yaml")
    for values in (yaml.safe_load(documented), MOST):
        linted = helm("lint", "--strict", values=values)
        assert linted.returncode == 0, linted.stdout
        objects = render(values)
        for each in objects:
            kubernetes_validate.validate(each, kubernetes, strict=True)

    misspelt = of_kind(objects, "Deployment")[0]
    container(misspelt)["readynessProbe"] = {}
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate(misspelt, kubernetes, strict=True)


def test_each_pool_has_its_own_deployment():
    objects = render(MOST)
    found = pools(objects)
    assert found.keys() == {"default", *MOST["pools"]}
    labels = [each["spec"]["template"]["metadata"]["labels"] for each in found.values()]
    assert len({str(each) for each in labels}) == len(found)
    assert max(len(value) for each in labels for value in each.values()) <= 63
    [service] = of_kind(objects, "Service")
    assert not any(service["spec"]["selector"].items() <= each.items() for each in labels)

    assert [found[name]["spec"]["replicas"] for name in ("idle", "no")] == [0, 1]
    assert [container(found[name])["image"] for name in ("big_gpu", "no")] == [
        "vision:3",
        "tenfold:1",
    ]
    assert pod(found["big_gpu"])["terminationGracePeriodSeconds"] == 60
    [scaler] = of_kind(objects, "HorizontalPodAutoscaler")
    assert scaler["spec"]["scaleTargetRef"]["name"] == found["big_gpu"]["metadata"]["name"]
    assert "replicas" not in found["big_gpu"]["spec"]


def test_stopped_runs_nothing():
    objects = render(MOST | {"stopped": True})
    assert {each["kind"] for each in objects} == {"Deployment", "Service"}
    assert {each["spec"]["replicas"] for each in of_kind(objects, "Deployment")} == {0}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"image": ""}, "Set image"),
        ({"secret": ""}, "Set secret"),
        ({"store": {}}, "share one store"),
        ({"store": {"url": "/store"}}, "share one store"),
        ({"store": {"url": "s3://ml", "claim": "store"}}, "share one store"),
        ({"env": {"TENFOLD_CONNECTIONS__SALES": "postgresql://"}}, "belongs in the Secret"),
        ({"env": {"TENFOLD_STORE_URL": "/tmp"}}, "set by the chart"),
        ({"pools": {"GPU": {}}}, "lower-case"),
        ({"pools": {"gpu": {"replica": 3}}}, "pools.gpu.replica is unknown"),
        ({"pools": {"gpu": {"replicas": 0, "maxReplicas": 3}}}, "from 1 to maxReplicas"),
    ],
)
def test_wrong_values_are_refused(change, message):
    done = helm("template", "tenfold", values=LEAST | change)
    assert done.returncode
    assert message in done.stderr


def test_its_commands_environment_and_probes_run_a_job(servers, tmp_path):
    objects = render(MOST)
    [migration] = map(container, of_kind(objects, "Job"))
    [api] = [each for each in map(container, of_kind(objects, "Deployment")) if "ports" in each]
    worker = container(pools(objects)["big_gpu"])
    assert migration["env"] == api["env"] == worker["env"]

    secret = {f"TENFOLD_{name.upper()}": value for name, value in servers.items()}
    secret["TENFOLD_API_KEY"] = "k" * 32
    service = Service(tmp_path, api_key=secret["TENFOLD_API_KEY"])
    local = {mount["mountPath"]: str(tmp_path / mount["name"]) for mount in api["volumeMounts"]}
    local |= {"0.0.0.0": "127.0.0.1", str(api["ports"][0]["containerPort"]): str(service.port)}
    for variable in api["env"]:
        value = variable.get("value") or secret[variable["valueFrom"]["secretKeyRef"]["key"]]
        service.extra_env[variable["name"]] = local.get(value, value)
    assert service.extra_env["TENFOLD_CACHE_BYTES"] == "8589934592"
    assert service.extra_env["TENFOLD_ALLOWED_URIS"] == "/data,s3://ml"

    def worker_is_ready():
        program, *arguments = worker["readinessProbe"]["exec"]["command"]
        assert program == "tenfold"
        return service.command(*arguments).returncode == 0

    try:
        assert service.command(*migration["args"]).returncode == 0
        service.spawn(*(local.get(word, word) for word in api["args"])).wait_for_event("listening")
        for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
            # The kubelet has no key, and calls the pod by its address.
            headers = {"Authorization": "", "Host": "10.1.2.3:8000"}
            assert service.http.get(api[probe]["httpGet"]["path"], headers=headers).is_success
        assert not worker_is_ready()

        job = service.submit(service.request(noisy_table(), models=[QUICK], pool="big_gpu"))
        [scaler] = of_kind(objects, "HorizontalPodAutoscaler")
        metric = scaler["spec"]["metrics"][0]["external"]["metric"]
        [(label, value)] = metric["selector"]["matchLabels"].items()
        assert f'{metric["name"]}{{{label}="{value}"}} 1.0' in service.http.get("/metrics").text

        process = service.spawn(*worker["args"])
        process.wait_for_event("worker_started")
        wait_for(worker_is_ready, every=1)
        assert service.wait(job)["progress"]["done"] == 5
        process.popen.send_signal(signal.SIGTERM)
        assert process.popen.wait(60) == 0
    finally:
        service.close()
