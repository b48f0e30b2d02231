# For deploy/local.sh, where one port shows all three services.
global:
  scrape_interval: 2s
  evaluation_interval: 2s
rule_files: [rules.yml]
scrape_configs:
  - job_name: fogplan
    static_configs:
      - targets: ["127.0.0.1:9464"]
