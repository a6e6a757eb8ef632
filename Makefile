PYTHON ?= python3
BIN := .venv/bin
# The Biometrika folder with train/ and validation/, for `model`, `bench` and `ablation`.
BIOMETRIKA ?= ../shared/data/biometrika
DATA ?= $(BIOMETRIKA)/train
OLDEST := build/oldest
RUNTIME_INTO = $(BIN)/pip install --quiet --no-compile --no-deps --target
PACK = $(if $(MODELS),--models "$(MODELS)")

.PHONY: demo pictures test test-oldest test-runtimes test-install test-exe fuzz lint filters model exe binary bench ablation

demo: .venv/installed
	$(BIN)/python -m fplive.training.synthetic demo
	$(BIN)/liveness train demo/train --dataset 9 --sensor "synthetic demo" --models demo/models --force
	$(BIN)/liveness 9 demo/list.txt demo/scores.txt --models demo/models
	@paste demo/scores.txt demo/list.txt
	$(BIN)/liveness 9 demo/templates.txt demo/probes.txt demo/liveness.txt demo/ims.txt --models demo/models
	@echo "liveness, integrated score, template, probe"
	@paste demo/liveness.txt demo/ims.txt demo/templates.txt demo/probes.txt
	$(BIN)/liveness evaluate 9 demo/new --models demo/models --report demo/report.html > demo/report.txt
	$(BIN)/liveness explain 9 demo/half-fake.png demo/explain.png --models demo/models
	$(BIN)/liveness explain demo/new/Live/25_1.png demo/new/Live/25_2.png demo/pair.png
	@echo
	@echo "The demo trained a model on synthetic prints, scored new live ones, fakes and a blank page,"
	@echo "and checked three pairs. Synthetic prints show how fplive works, and not how accurate it is."
	@echo "Its report is demo/report.html, and its pictures are demo/explain.png and demo/pair.png."

pictures: demo
	install -m 644 demo/explain.png docs/explain.png

test: .venv/installed-dev
	$(BIN)/python -m compileall -q src
	$(BIN)/pytest -n auto --dist worksteal

test-oldest: $(OLDEST)/installed
	$(OLDEST)/bin/pytest tests/liveness/test_stored.py

test-runtimes: .venv/installed-dev
	rm -rf build/runtimes
	$(RUNTIME_INTO) build/runtimes/oldest $$(grep -o 'onnxruntime>=[0-9.]*' pyproject.toml | sed 's/>=/==/')
	$(RUNTIME_INTO) build/runtimes/newest onnxruntime
	$(BIN)/pytest -m runtimes tests/descriptors/test_networks.py

test-install: .venv/installed-dev
	$(BIN)/pytest -m install

test-exe: .venv/installed-dev
	$(BIN)/pytest -m exe

fuzz: .venv/installed-dev
	FUZZ_CASES=500 $(BIN)/pytest -n auto tests/images/test_corruption.py

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

filters: .venv/installed-dev
	$(BIN)/python packaging/photographs.py build/photographs
	$(BIN)/liveness filters learn build/photographs filters --all --force

model: .venv/installed
	$(BIN)/liveness train "$(DATA)" --dataset 1 --sensor "Biometrika FX2000" --models models --force \
		--source "a public copy of a small LivDet subset, not from its organisers (University of Cagliari, Clarkson University); for research only"

# Bundles of your own may hold a network, which the build must run to check the result.
exe: .venv/installed$(if $(MODELS),-networks)
	$(if $(XYZ),,$(error name your participant number, as in: make exe XYZ=042))
	$(BIN)/python packaging/build.py --xyz "$(XYZ)" $(PACK)

binary: .venv/installed-dev
	$(BIN)/python packaging/build.py --xyz "$(or $(XYZ),XYZ)" --native $(PACK)

bench: .venv/installed-dev
	$(BIN)/pip install --quiet -r requirements-bench.txt
	$(BIN)/python benchmarks/speed.py $(if $(wildcard $(DATA)),--prints "$(DATA)")
	$(BIN)/python benchmarks/scale.py $(if $(wildcard $(DATA)),--prints "$(DATA)") $(if $(FULL),--full)
	$(if $(wildcard $(BIOMETRIKA)),$(BIN)/python benchmarks/commands.py "$(BIOMETRIKA)")

ablation: .venv/installed
	$(BIN)/python benchmarks/ablation.py "$(BIOMETRIKA)"
	$(BIN)/python benchmarks/new_scanner.py "$(BIOMETRIKA)/.."

.venv/installed: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -r requirements.txt -e .
	touch $@

.venv/installed-networks: requirements-networks.txt .venv/installed
	$(BIN)/pip install --quiet -r requirements-networks.txt
	touch $@

.venv/installed-dev: requirements-dev.txt .venv/installed-networks
	$(BIN)/pip install --quiet -r requirements-dev.txt
	touch $@

# Each dependency's floor becomes a pin, so a floor must name a release.
$(OLDEST)/installed: pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv --clear $(OLDEST)
	$(PYTHON) -c 'import sys, tomllib; print(*tomllib.load(sys.stdin.buffer)["project"]["dependencies"], sep="\n")' \
		< pyproject.toml > $(OLDEST)/floors.txt
	$(OLDEST)/bin/pip install --quiet --no-compile -e . $$(sed 's/>=/==/' $(OLDEST)/floors.txt) \
		$$(grep '^pytest==' requirements-dev.txt)
	touch $@
