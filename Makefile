PKG ?= ./...
FUZZTIME ?= 20s
TESTFLAGS ?= -timeout 30m

# The machine's own Node.js may be too old.
IN_WEB = node=$$(scripts/install-agents --node) && export PATH="$$node:$$PATH" && cd web &&

.PHONY: build agents web/node_modules chat ts-client test lint gen fuzz snapshot release-check release

build:
	CGO_ENABLED=0 go build -trimpath -o out/agentapi ./cmd/agentapi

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

test: agents web/node_modules
	tmux=$$(scripts/find-tmux) && PATH="$$(dirname "$$(command -v go)"):$$tmux:$$PATH" \
		go test -race $(TESTFLAGS) $(PKG)

# Linters compile every dependency. The flags reuse what the tests compile, and optimise nothing for macOS.
lint: web/node_modules
	GOFLAGS=-race scripts/tool golangci-lint run $(PKG)
	GOOS=darwin CGO_ENABLED=0 go vet -gcflags='all=-N -l' $(PKG)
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

snapshot:
	scripts/goreleaser release --clean --snapshot

release-check: agents
	scripts/release-check

# Publishes the tag that is checked out. The release workflow runs it.
release:
	scripts/goreleaser release --clean
