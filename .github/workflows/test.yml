name: Test

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:
    inputs:
      release-check:
        description: Also try the packages and go install
        type: boolean
        default: false

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 75
    # Debian 12 has the Chromium and the tmux that the tests need. The lab makes namespaces, which
    # a container may do only with privileges.
    container:
      image: golang:1.26-bookworm
      options: --privileged --init
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - name: Own the checkout, or git refuses it
        run: chown -R "$(id -u)" .
      - run: .ci/run
      - if: inputs.release-check
        run: make release-check
