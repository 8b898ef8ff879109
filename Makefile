PYTHON ?= python3
VENV ?= .venv
EXTRAS ?= dev
BIN := $(VENV)/bin

.PHONY: demo test test-networks test-napari lint install

demo: install
	$(BIN)/segkit demo -o demo

# Two processes, each with one BLAS thread: idle BLAS threads spin, and would starve the other.
test: install $(VENV)/.labelme
	$(BIN)/segkit warm-up
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile -m "not networks and not napari"

# These install torch, and download two pretrained networks.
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

install: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable ".[$(EXTRAS)]"
	touch $@

# The tests use only labelme's file reader, so Qt and its other dependencies are left out.
$(VENV)/.labelme: $(VENV)/.installed
	$(BIN)/pip install --quiet --no-deps labelme==6.3.1
	touch $@
