# GRAFANA_PASSWORD=... docker compose -f deploy/compose.yaml up --build --scale ranker=2
name: fogplan

x-fogplan: &fogplan
  build: {context: .., dockerfile: deploy/Dockerfile}
  init: true
  read_only: true
  tmpfs: [/tmp]
  # A copy of the image's kernel cache for each container. They would race to fill a shared one.
  volumes: [/var/cache/fogplan]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped

x-server: &server
  <<: *fogplan
  stop_grace_period: 15s
  healthcheck:
    # The port opens only once the kernels are warm.
    test: [CMD, python, -c, "import socket; socket.create_connection(('127.0.0.1', 50051))"]
    interval: 5s
    start_period: 5m

# Plaintext stays inside the project's network: every published port is on loopback.
x-listening: &listening
  FOGPLAN_LISTEN: 0.0.0.0:50051
  FOGPLAN_METRICS: 0.0.0.0:9464
  FOGPLAN_ALLOW_PLAINTEXT: "true"

services:
  planner:
    <<: *server
    command: [serve, planner]
    environment:
      <<: *listening
      FOGPLAN_RANKER: ranker:50051
      FOGPLAN_MONITOR: monitor:50051
    ports: ["127.0.0.1:${PLANNER_PORT:-50051}:50051"]
    depends_on:
      ranker: {condition: service_healthy}
      monitor: {condition: service_healthy}

  ranker:
    <<: *server
    command: [serve, ranker]
    environment: *listening

  monitor:
    <<: *server
    command: [serve, monitor]
    environment: *listening

  load:
    <<: *fogplan
    command: [run, BabyAI-GoToObjMaze-v0, --shock, "self-closing-door"]
    environment:
      FOGPLAN_CONNECT: planner:50051
      FOGPLAN_EPISODES: "1000"
    depends_on:
      planner: {condition: service_healthy}

  prometheus:
    image: prom/prometheus:v3.5.0
    volumes: ["./prometheus:/etc/prometheus:ro", "metrics:/prometheus"]
    ports: ["127.0.0.1:${PROMETHEUS_PORT:-9090}:9090"]
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?choose a password for the admin of Grafana}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/fogplan.json
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
    ports: ["127.0.0.1:${GRAFANA_PORT:-3000}:3000"]
    restart: unless-stopped

volumes:
  metrics:
