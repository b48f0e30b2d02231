PYTHON ?= python3
BIN := .venv/bin

.PHONY: test lint proto demo observe dashboard

.venv/installed: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

demo: .venv/installed
	$(BIN)/python -m fogplan_lab.demo

observe: .venv/installed
	deploy/local.sh

dashboard: .venv/installed
	$(BIN)/python deploy/grafana/dashboard.py > deploy/grafana/dashboards/fogplan.json

test: .venv/installed
	$(BIN)/pytest

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/buf lint proto
	$(BIN)/buf format --diff --exit-code proto

# A test fails when the generated code is not that of the .proto files.
PROTO_OUT ?= proto
proto: .venv/installed
	PATH="$(CURDIR)/$(BIN):$$PATH" python -m grpc_tools.protoc --proto_path=proto \
		$(foreach kind,python mypy grpc_python mypy_grpc,--$(kind)_out=$(PROTO_OUT)) proto/fogplan_proto/v1/*.proto
