# For Compose and Kubernetes. In both, a service's name has an address for each replica.
global:
  scrape_interval: 10s
  evaluation_interval: 10s
rule_files: [rules.yml]
scrape_configs:
  - job_name: fogplan
    dns_sd_configs:
      - names: [planner, ranker, monitor]
        type: A
        port: 9464
        refresh_interval: 10s
