PKG ?= ./...
FUZZTIME ?= 20s
BENCH ?= Hub
TESTFLAGS ?= -timeout 30m
RAPID_CHECKS ?= 30
KILLS ?= 1000
SEED ?= $(shell date +%s)

# Tests, linters and lab.Binary share one compile. The pointer checks that come with -race double SQLite's time.
RACE = GOFLAGS="$$(go env GOFLAGS) -race -gcflags=modernc.org/...=-d=checkptr=0"
# These start first, so that none is left to run alone at the end.
SLOWEST = ./e2e ./internal/agent/tui ./web ./internal/agent/opencode ./internal/agent/logfile

# The machine's own Node.js may be too old.
IN_WEB = node=$$(scripts/find-node) && export PATH="$$node:$$PATH" && cd web &&

.PHONY: build agents web/node_modules chat ts-client compile test lint gen fuzz chaos bench bench-fleet bench-growth snapshot release-check release

build:
	CGO_ENABLED=0 go build -trimpath -o out/ ./cmd/agentapi ./cmd/agentapi-hub

agents:
	@scripts/install-agents

# Tools write into node_modules, so its own time would not tell when it was installed.
web/node_modules: web/node_modules/.installed
web/node_modules/.installed: web/package-lock.json
	$(IN_WEB) npm ci --no-audit --no-fund
	@touch $@

chat: web/node_modules
	$(IN_WEB) npm run types && npm run build

ts-client: web/node_modules
	@mkdir -p out
	$(IN_WEB) cd client && npm pack --pack-destination ../../out

compile:
	$(RACE) go build ./...

# Tests also wait, so more run at once than there are cores. Vet is among the linters.
test: agents web/node_modules
	tmux=$$(scripts/find-tmux) && jobs=$$(($$(nproc) + 1)) && PATH="$$(dirname "$$(command -v go)"):$$tmux:$$PATH" \
		$(RACE) RAPID_CHECKS=$(RAPID_CHECKS) \
		go test -vet=off -p $$jobs -parallel $$jobs $(TESTFLAGS) $(if $(filter ./...,$(PKG)),$(SLOWEST)) $(PKG)

# The linter's cache holds absolute paths, so one shared with another checkout gives false findings once that is gone.
lint: web/node_modules
	GOLANGCI_LINT_CACHE='$(CURDIR)/out/lint-cache' $(RACE) scripts/tool golangci-lint run $(PKG)
	go run ./scripts/typecheck darwin $(PKG)
ifneq ($(filter ./... ./web ./web/...,$(PKG)),)
	$(IN_WEB) npm run lint && npm run fresh
endif

gen: web/node_modules
	@mkdir -p out
	go run ./cmd/agentapi server --print-openapi >out/openapi.json
	mv out/openapi.json openapi.json
	go test ./internal/agent/catalog -run CapabilityTable -update
	$(IN_WEB) npm run types

fuzz:
	@scripts/fuzz $(FUZZTIME) $(PKG)

bench: build agents
	python3 -B bench/server out/agentapi $(PROBES) $(if $(MODE),--mode '$(MODE)') $(if $(PEER),--peer '$(PEER)')

chaos:
	CGO_ENABLED=0 GOFLAGS="$$(go env GOFLAGS) -trimpath" \
		go test -vet=off ./e2e -v -run '^TestChaos' -parallel 2 -timeout 0 -kills $(KILLS) -seed $(SEED)

# With the flags of build, so that it reuses that compile.
bench-fleet: build
	CGO_ENABLED=0 go test -trimpath -vet=off ./bench/scale -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 30m

bench-growth: BENCH = Growth
bench-growth: bench-fleet

snapshot:
	scripts/goreleaser release --clean --snapshot

release-check: agents
	scripts/release-check

# Publishes the tag that is checked out. The release workflow runs it.
release:
	scripts/goreleaser release --clean
