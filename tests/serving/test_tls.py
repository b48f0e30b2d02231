import subprocess
from dataclasses import replace

import pytest

from fogplan import Agent, Tls, Unavailable
from fogplan_lab.scenario import Scenario
from fogplan_lab.servers import SERVE, Server, cluster
from fogplan_serving.replicas import Replicas
from serving.support import DOOR_KEY, decisions, expected, traffic

pytestmark = pytest.mark.slow

LEVEL = Scenario(DOOR_KEY)


def issue(folder, names):
    def openssl(name, *more):
        command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1"
        files = "-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.pem"
        subprocess.run([*command.split(), *files, *more], cwd=folder, check=True, capture_output=True)

    openssl("ca")
    openssl("leaf", "-CA", "ca.pem", "-CAkey", "ca.key", "-addext", f"subjectAltName={names}")
    return Tls(folder / "ca.pem", folder / "leaf.pem", folder / "leaf.key")


def variables_of(tls):
    files = {"CA": tls.ca, "CLIENT_CA": tls.ca, "CERT": tls.cert, "KEY": tls.key}
    return {f"FOGPLAN_TLS_{name}": str(path) for name, path in files.items()} | {"FOGPLAN_MODEL": "frontier"}


def test_each_service_refuses_a_client_without_a_valid_certificate(tmp_path_factory, monkeypatch):
    traffic()
    ours, theirs = (issue(tmp_path_factory.mktemp("tls"), "IP:127.0.0.1") for _ in range(2))
    unknown = Tls(), Tls(ours.ca), replace(theirs, ca=ours.ca)
    wary = replace(ours, ca=theirs.ca), replace(ours, server_name="another.test")
    with cluster(variables=variables_of(ours)) as servers:
        for server, name, method in zip(
            servers.servers, ("planner", "ranker", "monitor"), ("PlanBatch", "Score", "Check"), strict=True
        ):
            Replicas(name, server.address, ours).call(method, b"", 10)
            for tls in (*unknown, *wary):
                with pytest.raises(Unavailable):
                    Replicas(name, server.address, tls).call(method, b"", 10)
        for name, value in variables_of(ours).items():
            monkeypatch.setenv(name, value)
        with Agent.connect(servers.address) as agent:
            assert decisions(agent, LEVEL, range(3)) == expected(LEVEL, range(3))


def test_all_three_serve_behind_a_certificate_for_an_outside_name(tmp_path):
    tls = issue(tmp_path, "DNS:plan.test")
    with Server([*SERVE, "--listen", "0", "--workers", "1"], variables_of(tls)) as server:
        with Agent.connect(server.wait().address, tls=replace(tls, server_name="plan.test")) as agent:
            assert decisions(agent, LEVEL, range(3)) == expected(LEVEL, range(3))
        assert [event["address"][:5] for event in server.events("serving")] == ["unix:", "unix:", "127.0"]
        assert server.stop() == 0
        assert len(server.events("stopped")) == 3
