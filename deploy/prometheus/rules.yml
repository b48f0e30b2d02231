groups:
  - name: fogplan
    rules:
      - record: service:fogplan_workers:sum
        expr: sum by (service) (fogplan_workers) > 0
      - record: service:fogplan_calls_in_flight:mean1m
        expr: sum by (service) (rate(fogplan_rpc_seconds_sum[1m]))
      - record: service:fogplan_refusals_per_call:ratio_rate5m
        expr: >-
          sum by (service) (rate(fogplan_rpc_total{code="RESOURCE_EXHAUSTED"}[5m]))
          / sum by (service) (rate(fogplan_rpc_total[5m]))
      - record: job:fogplan_steps:rate5m
        expr: sum by (job) (rate(fogplan_steps_total[5m]))
      # A learner that overrides the advice replans by design.
      - record: job:fogplan_replans_per_step:ratio_rate5m
        expr: sum by (job) (rate(fogplan_replans_total{cause!="overridden"}[5m])) / job:fogplan_steps:rate5m
      - record: job:fogplan_divergences_per_step:ratio_rate5m
        expr: sum by (job) (rate(fogplan_divergences_total[5m])) / job:fogplan_steps:rate5m
      - record: job:fogplan_exhaustions_per_replan:ratio_rate5m
        expr: >-
          sum by (job) (rate(fogplan_budget_exhaustions_total[5m]))
          / sum by (job) (rate(fogplan_replans_total[5m]))
      - record: job:fogplan_fallbacks_per_ranking:ratio_rate5m
        expr: >-
          sum by (job) (rate(fogplan_ranker_fallbacks_total[5m]))
          / sum by (job) (rate(fogplan_ranked_steps_total[5m]))

      - alert: FogplanServiceDown
        expr: >-
          absent(service:fogplan_workers:sum{service="planner"})
          or absent(service:fogplan_workers:sum{service="ranker"})
          or absent(service:fogplan_workers:sum{service="monitor"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No {{ $labels.service }} is serving.
          action: Read its last log line and restart it. Clients that are still retrying lose nothing.
      - alert: FogplanReplanStorm
        expr: job:fogplan_replans_per_step:ratio_rate5m > 0.7 and job:fogplan_steps:rate5m > 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Over 70% of steps search again.
          action: See replans by cause. For no_plan, a client is not sending its belief back.
      - alert: FogplanBudgetExhaustion
        expr: job:fogplan_exhaustions_per_replan:ratio_rate5m > 0.01
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Over 1% of searches run out of nodes.
          action: Raise node_budget in the clients, or give them smaller goals.
      - alert: FogplanRankerFallback
        expr: job:fogplan_fallbacks_per_ranking:ratio_rate5m > 0.05
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The frontier score stands in on over 5% of rankings.
          action: Find "ranker down" in a planner's log for the cause. If there is none, add rankers.
      - alert: FogplanDivergenceSpike
        expr: job:fogplan_divergences_per_step:ratio_rate5m > 0.05 and job:fogplan_steps:rate5m > 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of steps contradict their prediction.
          action: Check that clients reset between episodes and send executed_action. Else the world changed.
      - alert: FogplanOverloaded
        expr: service:fogplan_refusals_per_call:ratio_rate5m > 0.05
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.service }} refuses over 5% of calls.
          action: Add replicas or workers, or move clients to PlanBatch.
