PKG ?= ./...
FUZZTIME ?= 20s
TESTFLAGS ?= -timeout 30m

LINT_VERSION := v2.15.0
CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/agentapi-dev
LINT_DIR := $(CACHE)/golangci-lint-$(LINT_VERSION)-$(shell go env GOVERSION | cut -d' ' -f1)

.PHONY: build agents test lint gen fuzz

build:
	CGO_ENABLED=0 go build -trimpath -o out/agentapi ./cmd/agentapi

agents:
	@scripts/install-agents

test: agents
	tmux=$$(scripts/find-tmux) && PATH="$$(dirname "$$(command -v go)"):$$tmux:$$PATH" \
		go test -race $(TESTFLAGS) $(PKG)

lint:
	@test -x "$(LINT_DIR)/golangci-lint" || GOBIN="$(LINT_DIR)" \
		go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)
	"$(LINT_DIR)/golangci-lint" run $(PKG)
	GOOS=darwin CGO_ENABLED=0 go vet $(PKG)

gen:
	@mkdir -p out
	go run ./cmd/agentapi server --print-openapi >out/openapi.json
	mv out/openapi.json openapi.json
	go test ./internal/agent/catalog -run CapabilityTable -update

fuzz:
	@scripts/fuzz $(FUZZTIME) $(PKG)
