"""Prints the dashboard's JSON. `make dashboard` saves it."""

from collections.abc import Mapping

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, timeseries
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models.common import (
    BigValueColorMode,
    BigValueTextMode,
    DataSourceRef,
    LegendDisplayMode,
    LegendPlacement,
)

SOURCE = DataSourceRef(type_val="prometheus", uid="${source}")


def rate(series: str, by: str = "") -> str:
    return f"sum{f' by ({by}) ' if by else ''}(rate(fogplan_{series}[$__rate_interval]))"


def quantiles(histogram: str, by: str = "") -> dict[str, str]:
    buckets = rate(f"{histogram}_bucket", ", ".join(filter(None, ("le", by))))
    prefix = "".join(f"{{{{{label}}}}} " for label in by.split(", ") if label)
    return {f"{prefix}p{share}": f"histogram_quantile({share / 100}, {buckets})" for share in (50, 99)}


def mean(histogram: str) -> str:
    return f"{rate(f'{histogram}_sum')} / {rate(f'{histogram}_count')}"


def targets(queries: Mapping[str, str]) -> list[prometheus.Dataquery]:
    return [
        prometheus.Dataquery().expr(query).legend_format(legend).ref_id(chr(ord("A") + index))
        for index, (legend, query) in enumerate(queries.items())
    ]


def figure(title: str, unit: str, queries: Mapping[str, str]) -> stat.Panel:
    panel = stat.Panel().title(title).unit(unit).color_mode(BigValueColorMode.NONE)
    panel.text_mode(BigValueTextMode.VALUE_AND_NAME).reduce_options(
        common.ReduceDataOptions().calcs(["last"])
    )
    # The last point of a range outlives its series by the whole range.
    now = [query.instant() for query in targets(queries)]
    return panel.datasource(SOURCE).targets([*now]).span(6).height(4)


def chart(title: str, unit: str, queries: Mapping[str, str]) -> timeseries.Panel:
    legend = common.VizLegendOptions().show_legend(True).display_mode(LegendDisplayMode.LIST)
    panel = timeseries.Panel().title(title).unit(unit).min(0).legend(legend.placement(LegendPlacement.BOTTOM))
    return panel.datasource(SOURCE).targets([*targets(queries)]).span(8).height(8)


STEPS, EPISODES = rate("steps_total"), rate("episodes_total")
# A dead service has no series, and must show as 0.
REPLICAS = "sum by (service) (fogplan_workers)" + "".join(
    f' or label_replace(vector(0), "service", "{name}", "", "")' for name in ("planner", "ranker", "monitor")
)
ROWS: dict[str, list[stat.Panel | timeseries.Panel]] = {
    "At a glance": [
        figure("Replicas up", "none", {"{{service}}": REPLICAS}),
        figure("Steps a second", "short", {"steps": STEPS}),
        figure("Steps that replan", "percentunit", {"share": f"{rate('replans_total')} / {STEPS}"}),
        figure(
            "Ranker models",
            "none",
            {"{{version}} on {{device}}": "sum by (version, device) (fogplan_ranker_model)"},
        ),
    ],
    "Outcomes that clients report": [
        chart("Episodes by outcome", "ops", {"{{outcome}}": rate("episodes_total", "outcome")}),
        chart(
            "Share of episodes by outcome",
            "percentunit",
            {"{{outcome}}": f"{rate('episodes_total', 'outcome')} / scalar({EPISODES})"},
        ),
        chart("Steps for each episode", "short", {"steps": f"{STEPS} / {EPISODES}"}),
    ],
    "Planning": [
        chart(
            "Replans by cause, of all steps",
            "percentunit",
            {"{{cause}}": f"{rate('replans_total', 'cause')} / scalar({STEPS})"},
        ),
        chart("Nodes per search", "short", {**quantiles("search_nodes"), "mean": mean("search_nodes")}),
        chart("Share of the node budget used", "percentunit", quantiles("search_budget_ratio")),
        chart("Budget exhaustions", "ops", {"exhaustions": rate("budget_exhaustions_total")}),
        chart("Divergences by kind", "ops", {"{{kind}}": rate("divergences_total", "kind")}),
        chart("Abstentions by reason", "ops", {"{{reason}}": rate("abstentions_total", "reason")}),
    ],
    "Learning": [
        chart("Experiments", "ops", {"experiments": rate("experiments_total")}),
        chart("Rules learned", "ops", {"{{about}}": rate("rules_learned_total", "about")}),
        chart("Rules withdrawn", "ops", {"{{about}}": rate("rules_withdrawn_total", "about")}),
    ],
    "Calls": [
        chart("Calls", "reqps", {"{{service}} {{method}}": rate("rpc_total", "service, method")}),
        chart("Errors", "reqps", {"{{service}} {{code}}": rate('rpc_total{code!="OK"}', "service, code")}),
        chart("Latency", "s", quantiles("rpc_seconds", "service, method")),
    ],
    "Ranker": [
        chart("Batch size", "none", {"mean": mean("ranker_batch_size")}),
        chart("Queue wait", "s", quantiles("ranker_queue_wait_seconds")),
        chart("Inference time", "s", quantiles("ranker_inference_seconds")),
        chart(
            "Rankings and fallbacks",
            "ops",
            {"rankings": rate("ranked_steps_total"), "fallbacks": rate("ranker_fallbacks_total")},
        ),
    ],
}


def build() -> str:
    board = dashboard.Dashboard("fogplan").uid("fogplan").refresh("10s").time("now-30m", "now")
    board.with_variable(dashboard.DatasourceVariable("source").label("Prometheus").type("prometheus"))
    for title, panels in ROWS.items():
        board.with_row(dashboard.Row(title))
        for panel in panels:
            board.with_panel(panel)
    return JSONEncoder(sort_keys=True, indent=2).encode(board.build())


if __name__ == "__main__":
    print(build())
