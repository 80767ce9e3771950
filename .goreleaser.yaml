# Run by `make snapshot` and `make release`. See docs/install.md.
version: 2
project_name: agentapi
dist: out/dist

before:
  hooks:
    - scripts/version {{ if not .IsSnapshot }}{{ .Tag }}{{ end }}
    - scripts/completions

builds:
  - &build
    id: agentapi
    binary: agentapi
    main: ./cmd/agentapi
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    mod_timestamp: "{{ .CommitTimestamp }}"
    ldflags:
      - -s -w
      - -X github.com/agentapi/agentapi/internal/cli.Version={{ .Version }}
      # A release without RELEASE_URL fails, as it could never update itself.
      - -X github.com/agentapi/agentapi/internal/update.ReleaseURL={{ if .IsSnapshot }}{{ envOrDefault "RELEASE_URL" "" }}{{ else }}{{ .Env.RELEASE_URL }}{{ end }}
  - <<: *build
    id: agentapi-hub
    binary: agentapi-hub
    main: ./cmd/agentapi-hub

archives:
  # `agentapi update`, and install scripts written for coder/agentapi, fetch these names.
  - id: agentapi
    ids: [agentapi]
    formats: [binary]
    name_template: agentapi-{{ .Os }}-{{ .Arch }}
  - id: agentapi-hub
    ids: [agentapi-hub]
    formats: [binary]
    name_template: agentapi-hub-{{ .Os }}-{{ .Arch }}

checksum:
  name_template: checksums.txt
  algorithm: sha256

nfpms:
  - id: agentapi
    ids: [agentapi]
    formats: [deb, rpm]
    file_name_template: agentapi_{{ .Version }}_{{ .Arch }}
    description: Turns a coding agent into an HTTP service with a chat
    maintainer: The agentapi authors
    license: MIT
    section: devel
    recommends: [git]
    mtime: "{{ .CommitDate }}"
    contents:
      - src: packaging/agentapi@.service
        dst: /usr/lib/systemd/system/agentapi@.service
        file_info: &readable { mode: 0644 }
      - dst: /etc/agentapi
        type: dir
        file_info: { mode: 0700 } # its files hold tokens, and only systemd reads them
      - src: out/completions/agentapi.bash
        dst: /usr/share/bash-completion/completions/agentapi
        file_info: *readable
      - src: out/completions/agentapi.fish
        dst: /usr/share/fish/vendor_completions.d/agentapi.fish
        file_info: *readable
      - src: out/completions/agentapi.zsh
        dst: /usr/share/zsh/vendor-completions/_agentapi
        file_info: *readable
        packager: deb
      - src: out/completions/agentapi.zsh
        dst: /usr/share/zsh/site-functions/_agentapi
        file_info: *readable
        packager: rpm
      - src: LICENSE
        dst: /usr/share/doc/agentapi/copyright
        file_info: *readable
  - id: agentapi-hub
    ids: [agentapi-hub]
    package_name: agentapi-hub
    formats: [deb, rpm]
    file_name_template: agentapi-hub_{{ .Version }}_{{ .Arch }}
    description: Gives a fleet of agentapi servers one address
    maintainer: The agentapi authors
    license: MIT
    section: devel
    mtime: "{{ .CommitDate }}"
    contents:
      - src: packaging/agentapi-hub.service
        dst: /usr/lib/systemd/system/agentapi-hub.service
        file_info: *readable
      - dst: /etc/agentapi-hub
        type: dir
        file_info: { mode: 0700 }
      - src: LICENSE
        dst: /usr/share/doc/agentapi-hub/copyright
        file_info: *readable

# Not from the last tag: with none that gives 0.0.0, and Coder's scripts need 0.12.0 or more.
snapshot:
  version_template: "{{ .Env.SOURCE_VERSION }}-snapshot.g{{ .ShortCommit }}"

release:
  prerelease: auto
