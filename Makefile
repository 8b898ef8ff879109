PYTHON ?= python3
VENV ?= .venv
EXTRAS ?= dev
BIN := $(VENV)/bin

.PHONY: demo test test-slow test-networks test-napari lint warm-up install

demo: install
	$(BIN)/segkit demo -o demo

# One BLAS thread in each process: idle BLAS threads spin, and would starve the other process.
# Each process takes half of the tests in order, so that few fixtures are made twice, and then helps the other.
IN_TWO_PROCESSES := OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist worksteal

test: warm-up $(VENV)/.labelme
	$(IN_TWO_PROCESSES) -m "not slow and not networks and not napari"

test-slow: warm-up $(VENV)/.labelme
	$(IN_TWO_PROCESSES) -m "slow and not networks and not napari"

# These install torch, and download three pretrained networks.
test-networks: install
	$(BIN)/pip install --quiet --editable ".[networks]" $(TORCH)
	$(BIN)/pytest -m networks

# This installs Qt. It needs a display, or else Xvfb.
test-napari: install
	$(BIN)/pip install --quiet --editable ".[napari]" "napari[pyqt6]"
	$(if $(DISPLAY),,xvfb-run --auto-servernum) $(BIN)/pytest -m napari

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

warm-up: install
	$(BIN)/segkit warm-up

install: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable ".[$(EXTRAS)]"
	touch $@

# The tests use only labelme's file reader, so Qt and its other dependencies are left out.
$(VENV)/.labelme: $(VENV)/.installed
	$(BIN)/pip install --quiet --no-deps labelme==6.3.1
	touch $@
