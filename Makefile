# With ROS 2 sourced, the environment is layered on it. Without, it gets the ROS wheels.
PYTHON ?= python3
ifdef ROS_DISTRO
VENV ?= .venv-$(ROS_DISTRO)
VENV_FLAGS := --system-site-packages
EXTRAS := test
PINS := "numpy==$(shell $(PYTHON) -c 'import numpy; print(numpy.__version__)')" colcon-core colcon-ros colcon-bash
else
VENV ?= .venv
EXTRAS := ros,test
endif
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --use-pep517 $(PINS) --editable
# ROS 2's own pytest plugins do not load in a current pytest.
PYTEST := PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 $(BIN)/python -m pytest -p pytest_timeout

.PHONY: setup demo test test-consumers lint schemas

setup: $(VENV)/.installed

$(VENV)/.installed: setup.py requirements.txt
	$(PYTHON) -m venv $(VENV_FLAGS) $(VENV)
	touch $(VENV)/COLCON_IGNORE
	$(INSTALL) '.[$(EXTRAS)]'
	touch $@

# The browser driver, Ray and the linters, which the demo should not wait for.
$(VENV)/.dev: $(VENV)/.installed
	$(INSTALL) '.[dev]'
	touch $@

demo: setup
	$(BIN)/teleop demo

test: setup $(VENV)/.dev
	$(PYTEST) $(ARGS)

# Each trainer gets an environment of its own (about 10 GB in all). torchcodec needs FFmpeg 4 to 7.
CONSUMER_PYTHON ?= 3.12
CONSUMERS := $(addprefix .venv-,$(addsuffix /.consumer,lerobot lerobot-v2 rlds))

test-consumers: setup $(CONSUMERS)
	$(PYTEST) tests/consumers/verify_*.py $(ARGS)

.venv-%/.consumer: tests/consumers/requirements/%.txt | setup
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv venv --quiet --allow-existing --python $(CONSUMER_PYTHON) $(@D)
	touch $(@D)/COLCON_IGNORE
	$(BIN)/uv pip install --quiet --python $(@D) --requirement $<
	touch $@

lint: setup $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

schemas: setup
	$(BIN)/python -m teleop_recorder.campaign.schemas docs/schemas
