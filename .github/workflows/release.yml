name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/test.yml
    with:
      release-check: true

  # A job of its own, so that no agent or npm package runs beside a token that can write.
  publish:
    needs: test
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # the release notes list the commits since the last tag
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
          check-latest: true
          cache: false
      - run: make release
        env:
          GITHUB_TOKEN: ${{ github.token }}
          RELEASE_URL: ${{ github.server_url }}/${{ github.repository }}/releases
