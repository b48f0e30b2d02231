apiVersion: 1
providers:
  - name: fogplan
    type: file
    options: {path: /etc/grafana/dashboards}
