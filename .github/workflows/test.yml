name: Test

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    name: Lint and test on Python ${{ matrix.python }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.15"] # the oldest and the newest that we support
    steps:
      - uses: actions/checkout@9c091bb21b7c1c1d1991bb908d89e4e9dddfe3e0 # v7.0.0
        with:
          persist-credentials: false
      - uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
        with:
          python-version: ${{ matrix.python }}
      - run: make lint test

  everything:
    name: Test with containers, Ollama, LiteLLM, frameworks, Chromium and the published data
    runs-on: ubuntu-24.04 # which has Docker, conda and Chromium's libraries
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@9c091bb21b7c1c1d1991bb908d89e4e9dddfe3e0 # v7.0.0
        with:
          persist-credentials: false
      - uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
        with:
          python-version: "3.13" # the image's
      - run: .ci/install-parts
      - run: sudo apt-get update && sudo apt-get install -y --no-install-recommends libreoffice-calc
      - name: Test with no skip, as root because the tests of file ownership need it
        run: sudo .ci/with-parts make test JUDGECAL_CONTAINERS=1 PYTEST_ADDOPTS=--fail-on-skip
