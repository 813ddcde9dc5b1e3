name: tests

on:
  push:
  pull_request:

permissions:
  contents: read

concurrency:
  group: tests-${{ github.ref }}
  cancel-in-progress: true

jobs:
  tests:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    container:
      image: python:3.11-bookworm
      # The test cluster listens where the host's name points, and wants that to be loopback.
      options: --init --hostname localhost
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
      - run: bash .ci/run
