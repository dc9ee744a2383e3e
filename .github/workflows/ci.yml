name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: requirements-dev.txt
      - uses: actions/setup-java@v6
        with:
          distribution: temurin
          java-version: "17"
      - uses: mamba-org/setup-micromamba@v3 # For SeaweedFS. The runner's image need not have a conda tool.
      - uses: actions/cache@v6
        with:
          path: .cache/jars
          key: jars-${{ hashFiles('.ci/jars.txt') }}
      - run: .ci/run
