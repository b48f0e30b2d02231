# Values for the prometheus-adapter Helm chart, which gives the ranker's autoscaler its load.
prometheus:
  url: http://prometheus.fogplan.svc
  port: 9090
rules:
  default: false
  external:
    - seriesQuery: 'service:fogplan_calls_in_flight:mean1m{service="ranker"}'
      resources: {namespaced: false}
      name: {matches: "^.*$", as: fogplan_ranker_calls_in_flight}
      metricsQuery: 'sum(service:fogplan_calls_in_flight:mean1m{service="ranker"})'
