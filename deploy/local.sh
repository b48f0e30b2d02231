#!/usr/bin/env bash
# The three services and a Prometheus that watches them, on loopback, until either ends or Ctrl-C.
# PLANNER_PORT, METRICS_PORT and PROMETHEUS_PORT move them.
set -euo pipefail
cd "$(dirname "$0")/.."

if ! command -v prometheus >/dev/null; then
  echo "prometheus is not on PATH; on Debian: apt-get install prometheus" >&2
  exit 1
fi
data=$(mktemp -d)
trap 'kill $(jobs -p) 2>/dev/null || true; wait; rm -rf "$data"' EXIT

metrics=127.0.0.1:${METRICS_PORT:-9464}
web=127.0.0.1:${PROMETHEUS_PORT:-9090}
sed "s/127.0.0.1:9464/$metrics/" deploy/prometheus/local.yml > "$data/local.yml"
cp deploy/prometheus/rules.yml "$data"

.venv/bin/fogplan serve --listen "${PLANNER_PORT:-${FOGPLAN_LISTEN:-50051}}" --metrics "$metrics" &
services=$!
prometheus --config.file "$data/local.yml" --storage.tsdb.path "$data/series" \
  --web.listen-address "$web" --log.level warn &
echo "Prometheus: http://$web"
while kill -0 $services 2>/dev/null && kill -0 $! 2>/dev/null; do sleep 1; done
exit 1
