PYTHON ?= python3
UV := .tools/bin/uv
RUN := $(UV) run --frozen

.PHONY: run demo test lint typecheck bench

run: $(UV)
	$(RUN) --no-dev bitspike serve $(ARGS)

demo: $(UV)
	$(RUN) --no-dev bitspike demo $(ARGS)

# Compiled first, or every process would compile the same kernels.
test: $(UV)
	$(RUN) python -c "from bitspike.http.warm_up import warm_up; warm_up()"
	$(RUN) pytest --numprocesses=3 $(ARGS)

lint: $(UV)
	$(RUN) ruff check .
	$(RUN) ruff format --check .

typecheck: $(UV)
	$(RUN) mypy

bench: $(UV)
	$(RUN) --group bench python -m benchmarks $(DATA)

$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet uv
