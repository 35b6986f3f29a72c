name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    container:
      # .ci/run needs Debian and root. Tests kill processes, so an init must reap the orphans.
      image: python:3.11-bookworm
      options: --init --shm-size=1g
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Let git read a checkout that another user owns
        run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run

  pythons:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.12", "3.13", "3.14"]
    container:
      image: python:${{ matrix.python }}-bookworm
      options: --init --shm-size=1g
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: apt-get update -qq && apt-get install -y -qq --no-install-recommends postgresql redis-server
        env:
          DEBIAN_FRONTEND: noninteractive
      - run: make .venv/installed-dev
      - run: .venv/bin/pytest chaos/test_pythons.py
