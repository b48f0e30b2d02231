PYTHON ?= python3
BIN := .venv/bin

.PHONY: test test-slow test-bounds kernels gpu-check lint proto demo observe dashboard

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/base: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --constraint constraints.txt --editable .
	touch $@

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch .venv/base $@

demo: .venv/base
	$(BIN)/python -m fogplan_lab.demo

observe: .venv/base
	deploy/local.sh

dashboard: .venv/installed
	$(BIN)/python deploy/grafana/dashboard.py > deploy/grafana/dashboards/fogplan.json

kernels: .venv/installed
	$(BIN)/python tests/compile_kernels.py

# A file's tests stay on one worker, since they share its servers.
PARALLEL := --numprocesses auto --dist loadfile

test: kernels
	$(BIN)/pytest $(PARALLEL) -m "not slow"

# The slow tests of tests/serving overload and freeze servers, so nothing runs beside them.
test-slow: kernels
	$(BIN)/pytest $(PARALLEL) -m slow --ignore tests/serving
	$(BIN)/pytest -m slow tests/serving

# The planner's tests, on kernels that check every array index. Those get a cache of their own.
test-bounds: export NUMBA_BOUNDSCHECK = 1
test-bounds: export NUMBA_CACHE_DIR = $(CURDIR)/.venv/kernels-with-bounds-checks
test-bounds: .venv/installed
	$(BIN)/python tests/compile_kernels.py
	$(BIN)/pytest $(PARALLEL) -m "not slow" tests/services/planner

# Repeat it until it says that `mini` is trained. Without a GPU, it trains a small model on the CPU.
OUT ?= build/gpu-check
gpu-check: .venv/installed
	$(BIN)/python tests/gpu_check.py $(OUT)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/buf lint proto
	$(BIN)/buf format --diff --exit-code proto

# Generated code refuses a protobuf or grpcio older than its generator, so this is the floors' generator.
PROTOC := .venv/protoc-1.63.0
$(PROTOC): | $(BIN)/python
	$(BIN)/pip install --quiet --no-deps --target $@ grpcio-tools==1.63.0

# A test fails when the generated code is not that of the .proto files.
PROTO_OUT ?= proto
proto: .venv/installed $(PROTOC)
	PATH="$(CURDIR)/$(BIN):$$PATH" PYTHONPATH=$(PROTOC) python -m grpc_tools.protoc --proto_path=proto \
		$(foreach kind,python mypy grpc_python mypy_grpc,--$(kind)_out=$(PROTO_OUT)) proto/fogplan_proto/v1/*.proto
