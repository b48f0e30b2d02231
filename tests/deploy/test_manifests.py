"""The Compose file and the Kubernetes manifests: accepted by the real tools, and run as they are written."""

import json
import os
import re
import subprocess
from contextlib import ExitStack

import pytest
import yaml

from fogplan import Agent
from fogplan_lab.scenario import Scenario
from fogplan_lab.servers import FOGPLAN, Server, free_address
from serving.support import (
    DOOR_KEY,
    ROOT,
    channel_to,
    decisions,
    is_healthy,
    metric,
    samples,
    tool,
    traffic,
    wait_until,
)

pytestmark = pytest.mark.slow

KUBERNETES = ROOT / "deploy/kubernetes"
SERVICES = "planner", "ranker", "monitor"


def compose(**variables):
    command = tool("docker-compose"), "-f", ROOT / "deploy/compose.yaml", "config", "--format", "json"
    return subprocess.run(command, env=variables, capture_output=True, text=True)


def kustomized(name):
    return list(
        yaml.safe_load_all(subprocess.check_output([tool("kubectl"), "kustomize", KUBERNETES / name]))
    )


def test_compose_has_no_default_password_and_publishes_only_on_loopback():
    assert "GRAFANA_PASSWORD" in compose().stderr and compose().returncode
    services = json.loads(compose(GRAFANA_PASSWORD="x").stdout)["services"]
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", [])} == {
        "127.0.0.1"
    }
    assert not {"ports", "container_name"} & set(services["ranker"]), "these would stop --scale"


def test_compose_shares_no_writable_volume_and_its_ports_can_move():
    moved = {"PLANNER_PORT": "1", "PROMETHEUS_PORT": "2", "GRAFANA_PORT": "3"}
    services = json.loads(compose(GRAFANA_PASSWORD="x", **moved).stdout)["services"]
    assert {port["published"] for each in services.values() for port in each.get("ports", [])} == {
        *moved.values()
    }
    for name in (*SERVICES, "load"):
        assert [(each["target"], each.get("source")) for each in services[name]["volumes"]] == [
            ("/var/cache/fogplan", None)
        ]


def test_the_gpu_rankers_serve_the_mini_that_their_job_trains(tmp_path):
    """Runs both commands on the CPU, with the training cut short."""
    objects = {
        (each["kind"], each["metadata"]["name"]): each["spec"] for each in kustomized("gpu") if "spec" in each
    }
    ranker = objects["Deployment", "ranker"]
    assert ranker["strategy"]["rollingUpdate"]["maxSurge"] == 0, "a surge would need a spare GPU"
    started = []
    for pod in (objects["Job", "train-mini"]["template"]["spec"], ranker["template"]["spec"]):
        (container,) = pod["containers"]
        (volume,) = (each["name"] for each in pod["volumes"] if "persistentVolumeClaim" in each)
        (folder,) = (each["mountPath"] for each in container["volumeMounts"] if each["name"] == volume)
        variables = {each["name"]: each["value"].replace(folder, str(tmp_path)) for each in container["env"]}
        assert (variables["LD_LIBRARY_PATH"], variables["FOGPLAN_DEVICE"]) == (
            "/usr/local/nvidia/lib64",
            "cuda",
        )
        command = [*FOGPLAN, *(word.replace(folder, str(tmp_path)) for word in container["args"])]
        started.append((command, variables | {"FOGPLAN_DEVICE": "cpu", "FOGPLAN_WORKERS": "1"}))
    (train, training), (serve, serving) = started
    briefly = [DOOR_KEY, *["--labelled", "8", "--epochs", "1", "--rounds", "0", "--episodes", "1"]]
    subprocess.run([*train, *briefly], env=os.environ | training, check=True)
    with Server([*serve, "--listen", "0", "--metrics", "0"], serving) as server:
        (model,) = (each for each in samples(server.wait()) if each.name == "fogplan_ranker_model")
        assert model.labels["version"].startswith("mini")


def test_a_real_api_server_accepts_the_manifests(tmp_path):
    etcd, peers, api = free_address(), free_address(), free_address()
    subprocess.run(["openssl", "genrsa", "-out", tmp_path / "key", "2048"], check=True, capture_output=True)
    (tmp_path / "tokens").write_text("token,admin,1,system:masters\n")
    store = f"""--data-dir={tmp_path}/etcd --listen-client-urls=http://{etcd} --advertise-client-urls=http://{etcd}
        --listen-peer-urls=http://{peers} --initial-advertise-peer-urls=http://{peers}
        --initial-cluster=default=http://{peers}"""
    server = f"""--etcd-servers=http://{etcd} --cert-dir={tmp_path} --token-auth-file={tmp_path}/tokens
        --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port={api.partition(":")[2]}
        --endpoint-reconciler-type=none --service-cluster-ip-range=10.0.0.0/24 --service-account-issuer=test
        --service-account-key-file={tmp_path}/key --service-account-signing-key-file={tmp_path}/key"""

    def kubectl(*arguments):
        access = (
            f"--server=https://{api}",
            "--token=token",
            "--insecure-skip-tls-verify",
            "--warnings-as-errors",
        )
        command = tool("kubectl"), *access, *arguments
        return subprocess.run(command, env={"HOME": str(tmp_path)}, capture_output=True, text=True)

    with Server([tool("etcd"), *store.split()]), Server([tool("kube-apiserver"), *server.split()]) as running:
        wait_until(lambda: kubectl("get", "--raw", "/readyz").returncode == 0, 90)
        for name in ("base", "gpu", "monitoring", "eval"):
            applied = kubectl("apply", "--validate=strict", "--kustomize", KUBERNETES / name)
            assert applied.returncode == 0, applied.stderr
        assert kubectl("get", "hpa,pdb", "--namespace=fogplan", "--output=name").stdout.count("\n") == 6
        unsafe = kubectl("create", "deployment", "root", "--image=x", "--namespace=fogplan")
        assert "PodSecurity" in unsafe.stderr, "the server was not checking"
        running.process.kill()


def from_compose():
    services = json.loads(compose(GRAFANA_PASSWORD="x").stdout)["services"]
    return {name: (services[name]["command"], services[name]["environment"]) for name in (*SERVICES, "load")}


def from_kubernetes():
    objects, containers = kustomized("base") + kustomized("eval"), {}
    maps = {each["metadata"]["name"]: each["data"] for each in objects if each["kind"] == "ConfigMap"}
    for each in objects:
        if each["kind"] in ("Deployment", "Job"):
            (container,) = each["spec"]["template"]["spec"]["containers"]
            variables = {entry["name"]: entry["value"] for entry in container.get("env", [])}
            for source in container.get("envFrom", []):
                variables |= maps[source["configMapRef"]["name"]]
                assert variables["FOGPLAN_PROBE"].endswith(f":{container['readinessProbe']['grpc']['port']}")
            containers[each["metadata"]["name"]] = container["args"], variables
    return containers


@pytest.mark.parametrize("source", [from_compose, from_kubernetes])
def test_the_commands_and_variables_of_the_files_work(source):
    """Each container gets a loopback address of its own, in place of its name and of 0.0.0.0."""
    containers = source()
    traffic()
    hosts = {name: f"127.1.{os.getpid() % 250}.{number}" for number, name in enumerate(SERVICES, 1)}

    def on_loopback(name):
        arguments, variables = containers[name]
        known = hosts | {"0.0.0.0": hosts.get(name)}
        moved = {
            key: re.sub(r"^[\w.]+(?=:\d+$)", lambda host: known[host[0]], text)
            for key, text in variables.items()
        }
        return [*FOGPLAN, *arguments], moved

    with ExitStack() as running:
        servers = [running.enter_context(Server(*on_loopback(name))) for name in SERVICES]
        scraped = yaml.safe_load((ROOT / "deploy/prometheus/prometheus.yml").read_text())["scrape_configs"]
        (discovery,) = scraped[0]["dns_sd_configs"]
        assert [server.wait().metrics for server in servers] == [
            f"{hosts[n]}:{discovery['port']}" for n in discovery["names"]
        ]
        with Agent.connect(servers[0].address) as agent:
            assert not any(decision.ranker_fallback for decision in decisions(agent, Scenario(DOOR_KEY), [0]))
        assert all(metric(server, "fogplan_rpc_total", code="OK") for server in servers)

        command, variables = on_loopback("load" if source is from_compose else "eval")
        briefly = {"FOGPLAN_EPISODES": "1", "JOB_COMPLETION_INDEX": "3"}
        done = subprocess.run(command, env=os.environ | variables | briefly, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        if source is from_compose:
            assert "1 of 1 solved" in done.stdout
        else:
            assert json.loads(done.stdout) and not done.stderr, "a pod's log must be the shard's file"
            for name in SERVICES:
                with channel_to(on_loopback(name)[1]["FOGPLAN_PROBE"]) as channel:
                    assert is_healthy(channel)
