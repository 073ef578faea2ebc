# Every target sets up what it needs in $(VENV). PYTHON must be 3.11 or newer.
PYTHON ?= python3
VENV ?= .venv
PYTEST_ARGS ?=
# Where the deployment tests keep Nextflow and their other tools.
DEPLOY ?= .deploy
NXF_HOME ?= $(HOME)/.nextflow
NXF_PLUGINS_DIR ?= $(NXF_HOME)/plugins
# Where the programs that read our files are installed. Their dependencies conflict.
CONSUMERS ?= .consumers

BIN := $(abspath $(VENV))/bin
INSTALLED := $(VENV)/.installed
DEV_INSTALLED := $(VENV)/.dev-installed
export PATH := $(BIN):$(PATH)

.PHONY: demo test test-consumers test-deploy deploy-tools nextflow-plugin lint format dev

demo: $(INSTALLED)
	"$(BIN)/taxobayes" demo

# A file's tests share a worker, so that its costly fixtures are made once.
test: dev
	"$(BIN)/pytest" --numprocesses auto --maxprocesses 4 --dist loadfile \
		--ignore tests/consumers --ignore tests/deploy $(PYTEST_ARGS)

# Needs Debian's radiant (Krona) and chromium.
test-consumers: dev $(patsubst %,$(CONSUMERS)/%/.installed,taxpasta multiqc cami)
	PATH="$$(printf '%s:' "$(abspath $(CONSUMERS))"/*/bin)$$PATH" \
		"$(BIN)/pytest" tests/consumers $(PYTEST_ARGS)

$(CONSUMERS)/%/.installed: tests/consumers/requirements/%.txt
	$(PYTHON) -m venv "$(@D)"
	"$(@D)/bin/pip" install --quiet --disable-pip-version-check --no-compile --requirement $<
	@touch $@

# Needs a JDK (17 or newer), Maven and micromamba, besides the Debian packages that .ci/run names.
test-deploy: dev deploy-tools
	PATH="$(abspath $(DEPLOY))/bin:$$PATH" "$(BIN)/pytest" tests/deploy $(PYTEST_ARGS)

lint: dev
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports"

format: dev
	"$(BIN)/ruff" format .

dev: $(DEV_INSTALLED)

.PHONY: stubs proto-release

stubs: dev
	"$(BIN)/python" proto/generate.py

# Records the messages as released, for `buf breaking` to compare with.
proto-release: $(DEPLOY)/bin/buf
	"$<" build --exclude-source-info --output proto/released.binpb

deploy-tools: $(DEPLOY)/bin/buf

$(DEPLOY)/bin/buf:
	micromamba create --yes --quiet --prefix "$(abspath $(DEPLOY))/grpc" --channel conda-forge \
		buf=1.66 grpcurl=1.9
	mkdir -p $(@D) && ln -sf ../grpc/bin/buf ../grpc/bin/grpcurl $(@D)

$(VENV)/bin/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("taxobayes needs Python 3.11 or newer. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv "$(VENV)"

$(INSTALLED): pyproject.toml | $(VENV)/bin/pip
	"$(BIN)/pip" install --quiet --disable-pip-version-check --editable .
	@touch $@

$(DEV_INSTALLED): pyproject.toml | $(VENV)/bin/pip
	"$(BIN)/pip" install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@ $(INSTALLED)

MAVEN := mvn --batch-mode --quiet
RUNTIME := tests/deploy/nextflow_runtime
NEXTFLOWS := $(DEPLOY)/bin/nextflow $(DEPLOY)/bin/nextflow-strict
PLUGIN := nextflow/plugin/target/nf-taxobayes-0.1.0

$(PLUGIN).zip: nextflow/plugin/pom.xml $(shell find nextflow/plugin/src proto -type f)
	rm -rf $(@D)
	$(MAVEN) -f nextflow/plugin package

# Builds the plugin, and puts it where Nextflow looks.
nextflow-plugin: $(PLUGIN).zip
	rm -rf "$(NXF_PLUGINS_DIR)/$(notdir $(PLUGIN))"
	mkdir -p "$(NXF_PLUGINS_DIR)" && cp -R $(PLUGIN) "$(NXF_PLUGINS_DIR)"

deploy-tools: $(NEXTFLOWS) $(DEPLOY)/bin/multiqc
	$(MAKE) nextflow-plugin NXF_PLUGINS_DIR="$(DEPLOY)/plugins"

$(NEXTFLOWS): $(RUNTIME)/nextflow $(RUNTIME)/pom.xml
	rm -rf "$(DEPLOY)/jars/$(@F)"
	$(MAVEN) -f $(RUNTIME) -P $(@F) dependency:copy-dependencies \
		-DoutputDirectory="$(abspath $(DEPLOY))/jars/$(@F)"
	install -D $< $@

$(DEPLOY)/bin/multiqc:
	$(PYTHON) -m venv "$(DEPLOY)/venv"
	"$(DEPLOY)/venv/bin/pip" install --quiet --disable-pip-version-check --no-compile \
		'multiqc==1.35' 'nf-core==4.2.1'
	mkdir -p $(@D) && ln -sf ../venv/bin/nf-core ../venv/bin/multiqc $(@D)

CONDA_TOOLS := apptainer docker-compose etcd helm kube-apiserver kube-controller-manager kubectl

deploy-tools: $(DEPLOY)/bin/apptainer

$(DEPLOY)/bin/apptainer:
	micromamba create --yes --quiet --prefix "$(abspath $(DEPLOY))/conda" --channel conda-forge \
		apptainer docker-compose etcd kubernetes-client kubernetes-helm kubernetes-server
	mkdir -p $(@D) && ln -sf $(addprefix ../conda/bin/,$(CONDA_TOOLS)) $(@D)
