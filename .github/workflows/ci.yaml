name: CI

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    strategy:
      matrix:
        python: ["3.11", "3.13"]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - uses: actions/cache@v4
        with:
          path: ~/.cache/pulumi-kops
          key: sandbox-${{ hashFiles('components/pulumi_kops/sandbox/tools.py') }}
      - run: make test

  machines:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    container: # the machines' image is built from a Debian host's mirror
      image: debian:trixie
      options: --privileged --init --cgroupns=host --volume /dev:/dev
    steps:
      - run: apt-get update && apt-get install --yes ca-certificates git make python3-venv
      - uses: actions/checkout@v4
      - run: make test-machines
