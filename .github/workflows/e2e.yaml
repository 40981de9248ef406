# The kind tests on the runner's Docker engine, with the official node image.
name: e2e

on:
  pull_request:
  push:
    branches: [main]
  workflow_call:

permissions:
  contents: read

jobs:
  kind:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: make e2e ENGINE=docker
      - name: Make the logs readable
        if: failure()
        run: sudo chown -R "$USER" bin
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: e2e-logs
          path: bin/e2e-logs

  dockerfile:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: docker build --tag node-agent .
      - run: docker run --rm --network none --read-only node-agent version
