name: Upstream

on:
  schedule:
    - cron: "17 3 * * 1,4" # twice a week, since GitHub drops a cache that rests for seven days
  workflow_dispatch:

permissions:
  contents: read

jobs:
  upstream:
    runs-on: ubuntu-24.04
    timeout-minutes: 240
    container: # the machines' image is built from a Debian host's mirror
      image: debian:trixie
      options: --privileged --init --cgroupns=host --volume /dev:/dev
    steps:
      - run: apt-get update && apt-get install --yes ca-certificates git make python3-venv
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version: "1.26" # it fetches the newer toolchain that kOps needs by itself
          cache: false
      - id: programs
        uses: actions/cache/restore@v4
        with:
          path: ~/.cache/pulumi-kops/upstream
          key: upstream-${{ hashFiles('tests/upstream/build.py', 'tests/upstream/modules/**') }}
          restore-keys: upstream-
      - run: make install && .venv/bin/python -m tests.upstream.build
      - if: steps.programs.outputs.cache-hit != 'true' # now, so that a failed test costs no build
        uses: actions/cache/save@v4
        with:
          path: ~/.cache/pulumi-kops/upstream
          key: ${{ steps.programs.outputs.cache-primary-key }}
      - run: make --keep-going test-upstream test-rotation
