#!/usr/bin/env bash
# The three services and a Prometheus that watches them, on loopback, until either ends or Ctrl-C.
set -euo pipefail
cd "$(dirname "$0")/.."

if ! command -v prometheus >/dev/null; then
  echo "prometheus is not on PATH; on Debian: apt-get install prometheus" >&2
  exit 1
fi
data=$(mktemp -d)
trap 'kill $(jobs -p) 2>/dev/null || true; wait; rm -rf "$data"' EXIT

.venv/bin/fogplan serve --metrics 127.0.0.1:9464 &
services=$!
prometheus --config.file deploy/prometheus/local.yml --storage.tsdb.path "$data" \
  --web.listen-address 127.0.0.1:9090 --log.level warn &
echo "Prometheus: http://127.0.0.1:9090"
while kill -0 $services 2>/dev/null && kill -0 $! 2>/dev/null; do sleep 1; done
exit 1
