# make build     the usher binary, in bin/
# make test      every test that needs only Go
# make race      the leader and the cluster under the race detector; needs a C compiler
# make lint      linters and type checkers
# make e2e       tests on real processes and real engines
# make yarn-dev  a small Hadoop YARN on loopback; needs a JDK and Maven
# make bench     usher beside Nomad, Slurm and HyperQueue (bench-peers), then with a million jobs (bench-scale, bench-tenants); needs Linux
# make bench-go  the packages' own benchmarks
# make website   the manual as a site, in bin/website; needs Hugo
# make screenshot  retake the picture of the dashboard; needs chromium
# make generate  rebuild the generated code; needs protoc
# make release   archives, Debian packages and checksums, in dist/; needs GoReleaser. PLATFORMS=linux/amd64 builds one
# make promises  record what has been added to the Go API, routes, flags, config, metrics and protocols
# make fixture NAME=VERSION  keep data written by this version, for all later ones to open

TOOLS := $(CURDIR)/bin/tools
VENV := bin/venv
SITE := $(CURDIR)/bin/website
NODE_TOOLS := bin/node/node_modules/.bin
PYTHON_SOURCES := sdk/python/src examples/plugins/usher-weight-night

.PHONY: build test race lint lint-ui lint-floats screenshot e2e bench bench-peers bench-scale bench-tenants bench-go generate generate-cli generate-openapi website yarn-dev

build:
	go build -o bin/usher .

test:
	go test ./...

# The tag spares compiling a C library that Pebble would take and usher does not use.
race:
	CGO_ENABLED=1 go test -race -tags pebblegozstd ./internal/leader/... ./internal/cluster/...

# golangci-lint caches findings with their absolute paths, so each checkout needs a cache of its own.
lint: $(VENV)/ready lint-ui lint-floats
	go vet -tags e2e ./...
	GOLANGCI_LINT_CACHE=$(CURDIR)/bin/lint-cache golangci-lint run
	$(VENV)/bin/ruff check --config sdk/python/pyproject.toml $(PYTHON_SOURCES) sdk/python/tests e2e/bench/testdata
	$(VENV)/bin/ruff format --check --config sdk/python/pyproject.toml $(PYTHON_SOURCES) sdk/python/tests e2e/bench/testdata
	$(VENV)/bin/mypy --config-file sdk/python/pyproject.toml --scripts-are-modules $(PYTHON_SOURCES)

# A fused multiply-add, which arm64 has and amd64 lacks, would round differently on some servers.
lint-floats:
	mkdir -p bin
	GOARCH=arm64 go build -gcflags=-S ./state 2>bin/state.s
	grep -q FMULD bin/state.s
	! grep -E 'FN?M(ADD|SUB)[DS]|CALL\smath\.' bin/state.s

# Node only checks the dashboard and the site. Nothing is built with it.
lint-ui: $(NODE_TOOLS)/tsc
	$(NODE_TOOLS)/tsc --project internal/httpapi/ui
	cd internal/httpapi/ui && $(CURDIR)/$(NODE_TOOLS)/biome ci --error-on-warnings
	$(NODE_TOOLS)/tsc --project website
	cd website && $(CURDIR)/$(NODE_TOOLS)/biome ci --error-on-warnings

$(NODE_TOOLS)/tsc:
	mkdir -p bin/node
	npm install --prefix bin/node --no-save --no-audit --no-fund typescript@7.1.2 @biomejs/biome@2.6.11

# The picture of the dashboard in the README and the manual. It needs chromium, and looks best with the Inter font.
screenshot:
	go test -tags e2e -count 1 ./e2e/ui -run TestDemo -screenshot $(CURDIR)/website/static/dashboard.png

# Hadoop takes as long as all the rest, so it starts first and they run beside it.
e2e: $(VENV)/ready
	$(VENV)/bin/pytest -q sdk/python
	go test -tags e2e -count 1 -timeout 20m -p 2 ./e2e/yarn ./e2e/...

website:
	hugo build --source website --destination $(SITE) --cleanDestinationDir --panicOnWarning

.PHONY: release promises fixture

release:
	packaging/release.sh $(PLATFORMS)

promises:
	go test ./internal/testkit/compat -run TestPromises -record

fixture:
	go test ./internal/testkit/compat -run TestWriteFixture -fixture '$(or $(NAME),$(error say which version it is: make fixture NAME=1.2.0))'

yarn-dev:
	go run ./e2e/yarn/dev

BENCH := USHER_TEST_BINARY=$(CURDIR)/bin/usher go test -tags e2e -run '^$$' -benchtime 1x -timeout 60m

# One after the other, even under make -j.
bench:
	$(MAKE) bench-peers
	$(MAKE) bench-scale SCALE="-nomad-kb $$(cat bin/nomad-kb) $(SCALE)"
	$(MAKE) bench-tenants

# For example: make bench-peers PEERS='-rows run,idle -systems usher,slurm -rounds 5'
bench-peers: build
	$(BENCH) ./e2e/bench -bench Peers -nomad-kb-file $(CURDIR)/bin/nomad-kb $(PEERS)

bench-scale: build
	$(BENCH) ./e2e/scale -bench Scale $(SCALE)

bench-tenants:
	$(BENCH) ./scheduler -bench DecisionByTenants

bench-go:
	go test -run '^$$' -bench . -timeout 30m -p 1 ./...

$(VENV)/ready: sdk/python/pyproject.toml
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install -q -e 'sdk/python[dev]'
	touch $@

PROTOS := $(shell git ls-files --cached --others --exclude-standard '*.proto')
PROTOC := PATH="$(TOOLS):$$PATH" protoc --go_out=. --go_opt=paths=source_relative

$(TOOLS)/protoc-gen-go:
	GOBIN=$(TOOLS) go install google.golang.org/protobuf/cmd/protoc-gen-go@v1.36.12
$(TOOLS)/protoc-gen-go-grpc:
	GOBIN=$(TOOLS) go install google.golang.org/grpc/cmd/protoc-gen-go-grpc@v1.6.2
$(TOOLS)/protoc-gen-go-vtproto:
	GOBIN=$(TOOLS) go install github.com/planetscale/vtprotobuf/cmd/protoc-gen-go-vtproto@v0.6.1-0.20260702190614-8ae5a48058df

# The messages of the state and the weights are on hot paths, so they also get vtprotobuf's codecs, which use no reflection.
generate: $(TOOLS)/protoc-gen-go $(TOOLS)/protoc-gen-go-grpc $(TOOLS)/protoc-gen-go-vtproto
	$(PROTOC) --go-grpc_out=. --go-grpc_opt=paths=source_relative $(filter-out state/%,$(PROTOS))
	$(PROTOC) --go-vtproto_out=. \
		--go-vtproto_opt=paths=source_relative,features=marshal+unmarshal+size+equal $(filter state/% plugins/weights/%,$(PROTOS))
	sdk/python/generate.sh
	$(MAKE) generate-cli generate-openapi

# The manual's command reference comes from the commands themselves.
generate-cli:
	go test ./command -run TestReferencePageIsCurrent -update

# The OpenAPI file's paths are written by hand, and its schemas come from the Go types.
generate-openapi:
	go test ./internal/httpapi -run TestOpenAPISchemasAreCurrent -update-openapi
