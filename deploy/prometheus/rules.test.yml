# promtool test rules rules.test.yml
rule_files: [rules.yml]
tests:
  - name: each alert fires past its threshold
    interval: 1m
    input_series:
      - {series: 'fogplan_workers{service="planner"}', values: 1+0x15}
      - {series: 'fogplan_workers{service="ranker"}', values: 1+0x15}
      - {series: 'fogplan_workers{service="monitor"}', values: 1 1 1 stale}
      - {series: 'fogplan_steps_total{job="f"}', values: 0+1000x15}
      - {series: 'fogplan_replans_total{job="f",cause="no_plan"}', values: 0+750x15}
      - {series: 'fogplan_divergences_total{job="f"}', values: 0+60x15}
      - {series: 'fogplan_budget_exhaustions_total{job="f"}', values: 0+10x15}
      - {series: 'fogplan_ranked_steps_total{job="f"}', values: 0+100x15}
      - {series: 'fogplan_ranker_fallbacks_total{job="f"}', values: 0+6x15}
      - {series: 'fogplan_rpc_total{service="planner",code="OK"}', values: 0+1000x15}
      - {series: 'fogplan_rpc_total{service="planner",code="RESOURCE_EXHAUSTED"}', values: 0+60x15}
    alert_rule_test:
      - eval_time: 12m
        alertname: FogplanServiceDown
        exp_alerts:
          - exp_labels: {service: monitor, severity: critical}
            exp_annotations:
              summary: No monitor is serving.
              action: Read its last log line and restart it. Clients that are still retrying lose nothing.
      - eval_time: 12m
        alertname: FogplanReplanStorm
        exp_alerts:
          - exp_labels: {job: f, severity: warning}
            exp_annotations:
              summary: Over 70% of steps search again.
              action: See replans by cause. For no_plan, a client is not sending its belief back.
      - eval_time: 12m
        alertname: FogplanBudgetExhaustion
        exp_alerts:
          - exp_labels: {job: f, severity: warning}
            exp_annotations:
              summary: Over 1% of searches run out of nodes.
              action: Raise node_budget in the clients, or give them smaller goals.
      - eval_time: 12m
        alertname: FogplanRankerFallback
        exp_alerts:
          - exp_labels: {job: f, severity: warning}
            exp_annotations:
              summary: The frontier score stands in on over 5% of rankings.
              action: Find "ranker down" in a planner's log for the cause. If there is none, add rankers.
      - eval_time: 12m
        alertname: FogplanDivergenceSpike
        exp_alerts:
          - exp_labels: {job: f, severity: warning}
            exp_annotations:
              summary: Over 5% of steps contradict their prediction.
              action: Check that clients reset between episodes and send executed_action. Else the world changed.
      - eval_time: 12m
        alertname: FogplanOverloaded
        exp_alerts:
          - exp_labels: {service: planner, severity: warning}
            exp_annotations:
              summary: The planner refuses over 5% of calls.
              action: Add replicas or workers, or move clients to PlanBatch.

  - name: none fires below it
    interval: 1m
    input_series:
      - {series: 'fogplan_workers{service="planner"}', values: 1+0x15}
      - {series: 'fogplan_workers{service="ranker"}', values: 1+0x15}
      - {series: 'fogplan_workers{service="monitor"}', values: 1+0x15}
      - {series: 'fogplan_steps_total{job="f"}', values: 0+1000x15}
      - {series: 'fogplan_replans_total{job="f",cause="no_plan"}', values: 0+650x15}
      - {series: 'fogplan_divergences_total{job="f"}', values: 0+40x15}
      - {series: 'fogplan_budget_exhaustions_total{job="f"}', values: 0+5x15}
      - {series: 'fogplan_ranked_steps_total{job="f"}', values: 0+100x15}
      - {series: 'fogplan_ranker_fallbacks_total{job="f"}', values: 0+4x15}
      - {series: 'fogplan_rpc_total{service="planner",code="OK"}', values: 0+1000x15}
      - {series: 'fogplan_rpc_total{service="planner",code="RESOURCE_EXHAUSTED"}', values: 0+40x15}
      - {series: 'fogplan_replans_total{job="f",cause="overridden"}', values: 0+300x15}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 12m, exp_samples: []}
