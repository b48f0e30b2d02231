"""A real Prometheus, over the three services under a workload with shocks."""

import json
import math
import subprocess
import sys
import urllib.parse
from collections import Counter
from contextlib import suppress
from functools import partial

import pytest
import yaml

from fogplan import Abstention, Agent, DivergenceKind, ReplanCause
from fogplan_lab.scenario import Scenario
from fogplan_lab.servers import Server, cluster, free_address
from playing import make
from serving.support import DOOR_KEY, ROOT, VARIED, decisions, fetch, samples, tool, traffic, wait_until

pytestmark = pytest.mark.slow

PROMETHEUS, GRAFANA = ROOT / "deploy/prometheus", ROOT / "deploy/grafana"
DASHBOARD = (GRAFANA / "dashboards/fogplan.json").read_text()
RULES = yaml.safe_load((PROMETHEUS / "rules.yml").read_text())["groups"][0]["rules"]


def test_the_dashboard_is_fresh():
    assert subprocess.check_output([sys.executable, GRAFANA / "dashboard.py"], text=True) == DASHBOARD


def test_the_configurations_are_valid_and_each_alert_fires():
    subprocess.run(
        [tool("promtool"), "check", "config", "prometheus.yml", "local.yml"], cwd=PROMETHEUS, check=True
    )
    subprocess.run([tool("promtool"), "test", "rules", "rules.test.yml"], cwd=PROMETHEUS, check=True)
    cases = yaml.safe_load((PROMETHEUS / "rules.test.yml").read_text())["tests"]
    fired = {t["alertname"] for case in cases for t in case.get("alert_rule_test", []) if t["exp_alerts"]}
    assert fired == {rule["alert"] for rule in RULES if "alert" in rule}


def series_of(servers):
    return {(s.name, *sorted(s.labels.items())) for server in servers.servers for s in samples(server)}


def ask(address, expression):
    """An instant query."""
    with suppress(OSError):
        answer = json.loads(fetch(f"http://{address}/api/v1/query?query={urllib.parse.quote(expression)}"))
        return [(row["metric"], float(row["value"][1])) for row in answer["data"]["result"]]
    return []


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    program, folder, address = tool("prometheus"), tmp_path_factory.mktemp("prometheus"), free_address()

    query = partial(ask, address)
    traffic()
    with cluster() as servers:
        config = yaml.safe_load((PROMETHEUS / "local.yml").read_text())
        config["global"] = {"scrape_interval": "500ms", "evaluation_interval": "500ms"}
        config["rule_files"] = [str(PROMETHEUS / "rules.yml")]
        config["scrape_configs"][0]["static_configs"] = [{"targets": [s.metrics for s in servers.servers]}]
        (folder / "config.yml").write_text(yaml.safe_dump(config))
        flags = (
            f"--config.file={folder}/config.yml",
            f"--storage.tsdb.path={folder}",
            f"--web.listen-address={address}",
        )
        with Server([program, *flags]):
            wait_until(lambda: len(query("fogplan_workers")) == 3, 60)
            at_start, played = series_of(servers), []
            with Agent.connect(servers.address) as agent:
                for scenario in VARIED:
                    played += decisions(agent, scenario, range(2))
            with Agent.connect(servers.address, node_budget=1) as agent:
                played += decisions(agent, Scenario(DOOR_KEY, ("max_steps=5",)), [0])
                agent.end_episode(make(DOOR_KEY).reset(seed=0)[0], 0, False, success=False)
            wait_until(lambda: query("sum(fogplan_steps_total)") == [({}, len(played))])
            assert series_of(servers) == at_start
            yield query, played, servers


def test_prometheus_counts_what_the_client_counted(watched):
    query, played, _ = watched
    for series, label, kind, counted in (
        ("replans", "cause", ReplanCause, Counter(d.cause for d in played)),
        ("abstentions", "reason", Abstention, Counter(d.abstention for d in played)),
        ("divergences", "kind", DivergenceKind, Counter(each.kind for d in played for each in d.divergences)),
    ):
        scraped = {labels[label]: value for labels, value in query(f"fogplan_{series}_total")}
        assert scraped == {member.name.lower(): counted[member] for member in kind}
        assert sum(scraped.values()) > 0
    assert query("sum(fogplan_search_nodes_sum)") == [({}, sum(d.nodes for d in played))]
    spent = sum(d.abstention == Abstention.BUDGET_SPENT for d in played)
    assert spent and query("sum(fogplan_budget_exhaustions_total)") == [({}, spent)]


def test_every_dashboard_query_and_recording_rule_has_data(watched):
    query, _, _ = watched
    panels = json.loads(DASHBOARD)["panels"]
    expressions = [target["expr"] for panel in panels for target in panel.get("targets", [])]
    assert len(expressions) > 15
    for expression in expressions + [rule["record"] for rule in RULES if "record" in rule]:
        asked = expression.replace("$__rate_interval", "2m")
        print(asked)
        wait_until(lambda asked=asked: any(math.isfinite(value) for _, value in query(asked)), 10)


def test_the_dashboard_shows_a_killed_service_as_down(watched):
    query, _, servers = watched
    figures = {
        panel["title"]: panel["targets"]
        for panel in json.loads(DASHBOARD)["panels"]
        if panel["type"] == "stat"
    }
    assert all(
        target["instant"] and not target["range"] for targets in figures.values() for target in targets
    )

    def shown():
        return {labels["service"]: value for labels, value in query(figures["Replicas up"][0]["expr"])}

    assert shown() == {"planner": 1, "ranker": 1, "monitor": 1}
    servers.monitors[0].process.kill()
    wait_until(lambda: shown() == {"planner": 1, "ranker": 1, "monitor": 0}, 60)


def test_make_observe_takes_other_ports():
    tool("prometheus"), traffic()
    planner, metrics, web = (free_address() for _ in range(3))
    places = {"PLANNER_PORT": planner, "METRICS_PORT": metrics, "PROMETHEUS_PORT": web}
    ports = {name: address.rpartition(":")[2] for name, address in places.items()}
    with Server([ROOT / "deploy/local.sh"], ports) as script, Agent.connect(planner) as agent:
        wait_until(lambda: script.events("ready"), 300)
        steps = len(decisions(agent, Scenario(DOOR_KEY), [0]))
        wait_until(lambda: ask(web, "sum(fogplan_steps_total)") == [({}, steps)], 60)
    assert not ask(web, "up")
