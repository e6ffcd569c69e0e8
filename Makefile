PYTHON ?= python3
BIN := .venv/bin
BENCH_BIN := .venv-bench/bin
PIP_INSTALL := -m pip install --quiet --constraint constraints.txt

.PHONY: run install install-train test lint bench lock

run: install  ## the demo; pass options as ARGS="--port 8080"
	$(BIN)/heattrail demo $(ARGS)

install: .venv/installed

install-train: .venv/installed-train  ## PyTorch, several GB, to train and export detectors

# The tests start hundreds of processes, which without stored bytecode each compile what they import.
test: .venv/installed-dev
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -n 4 --dist worksteal $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: .venv/installed-dev .venv-bench/installed
	$(BENCH_BIN)/python bench/seeded.py
	$(BENCH_BIN)/python bench/association.py
	$(BENCH_BIN)/python bench/thermal.py
	$(BENCH_BIN)/python bench/warm.py
	$(BIN)/python bench/recordings.py
	$(BIN)/python bench/service.py
	$(BIN)/python bench/events.py
	$(BENCH_BIN)/python bench/capacity.py seeded busy peers detectors fence overload
	$(BIN)/python bench/capacity.py gige
	$(BIN)/python bench/survey.py
	$(BIN)/python bench/upload.py
	$(BIN)/python bench/cameras.py

# PyTorch chooses its own GPU libraries. On ARM, its 2.9 needs none and is far smaller.
lock: .venv/installed-train  ## pin what .venv holds
	$(BIN)/python -m pip freeze --exclude-editable | grep -vE '^(nvidia-|cuda-|triton=)' \
		| sed -E '/^torch(vision)?==/s/$$/; platform_machine != "aarch64"/' > constraints.txt
	printf '%s; platform_machine == "aarch64"\n' torch==2.9.1 torchvision==0.24.1 >> constraints.txt

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python $(PIP_INSTALL) --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/python $(PIP_INSTALL) --editable ".[dev]"
	touch $@

.venv/installed-train: .venv/installed-dev
	$(BIN)/python $(PIP_INSTALL) --no-compile --editable ".[train]"
	touch $@

# The peers bring their own cv2, so they get an environment in which theirs replaces ours.
.venv-bench/installed: pyproject.toml constraints.txt bench/requirements.txt
	$(PYTHON) -m venv .venv-bench
	$(BENCH_BIN)/python $(PIP_INSTALL) --editable .
	$(BENCH_BIN)/python -m pip uninstall --quiet --yes opencv-python-headless opencv-contrib-python-headless
	$(BENCH_BIN)/python $(PIP_INSTALL) --requirement bench/requirements.txt
	$(BENCH_BIN)/python $(PIP_INSTALL) --force-reinstall --no-deps $$(grep ^opencv-contrib bench/requirements.txt)
	touch $@
