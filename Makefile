PYTHON ?= python3
BIN := .venv/bin
UV := .tools/uv/bin/uv
SYNC := $(UV) sync --frozen --inexact --compile-bytecode --quiet
HAS_S3 := $(shell PATH="$$PATH:.tools/seaweedfs/bin" command -v weed)

.PHONY: setup setup-reader demo run studio test test-slow lint eval eval-promptfoo bench soak docs

setup: .venv/.ready  ## Build .venv from the lock file

$(UV):
	$(PYTHON) -m venv .tools/uv
	.tools/uv/bin/pip install --quiet uv

.venv/.ready: pyproject.toml uv.lock | $(UV)
	$(SYNC)
	-$(BIN)/analyst setup
	touch $@

setup-reader: setup  ## Download the trained reader (1 GB), for questions on documents with no key
	$(BIN)/python -m analyst.api.cli.setup

demo: setup  ## Answer a sample through the HTTP endpoint, with no key
	@$(BIN)/python -m evals.demo

run: setup  ## Serve the API and the web page
	$(BIN)/analyst serve

studio: setup  ## Open the graph in LangGraph Studio
	$(SYNC) --group studio
	LANGGRAPH_CLI_NO_ANALYTICS=1 LANGGRAPH_NO_VERSION_CHECK=true LANGSMITH_TRACING=false $(BIN)/langgraph dev $(ARGS)

test: setup
	$(BIN)/pytest -q -n 2 --dist loadfile -m "not slow" $(ARGS)

test-slow: setup  ## The tests that start servers or browsers of their own
	$(BIN)/pytest -q -n 2 --dist loadfile -m slow $(ARGS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

eval: setup  ## Score the sample tasks, or SUITE=folder
	$(BIN)/python -m evals.run $(SUITE) $(ARGS)

eval-promptfoo: setup  ## The promptfoo checks, against a running copy of the service
	bash evals/promptfoo/run

bench: setup  ## Speed and memory, each beside its baseline
	$(if $(HAS_S3),.ci/servers s3 --) $(BIN)/python -m evals.bench $(ARGS)

soak: setup  ## 500 mixed requests with faults injected
	$(BIN)/python -m evals.soak $(ARGS)

docs: setup  ## Rewrite the generated tables and the diagram
	$(BIN)/python -m docs.generate
