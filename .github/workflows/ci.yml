name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

# torch's CUDA build takes much of a runner's disk. So the steps of .ci/run are shared out such that
# each job installs it once, and pip keeps no second copy.
env:
  PIP_NO_CACHE_DIR: "1"

jobs:
  checks:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: make lint docs test

  package:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: python3 -m pip install --quiet -c constraints.txt build
      - run: bash .ci/package

  versions:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        include:
          - { end: lowest, python: "3.11" }
          - { end: newest, python: "3.13" }
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: bash .ci/versions ${{ matrix.end }}
