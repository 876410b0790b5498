# Reviews each pull request that changes a judge written in Python, or a file that it uses.
name: Judge

on:
  pull_request: # A label can accept a failure, so the check runs again when one is added.
    types: [opened, synchronize, reopened, labeled, unlabeled]
  merge_group:
  push: # Records the verdicts that pull requests are compared with. The base's code is never run.
    branches: [main]
  workflow_dispatch:

permissions: {}

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  judge:
    name: Check the judge
    runs-on: ubuntu-latest
    permissions:
      contents: read # the checkout and the base's files
      pull-requests: write # the comment and the label
      actions: read # the base's recorded verdicts
    steps:
      - uses: actions/checkout@9c091bb21b7c1c1d1991bb908d89e4e9dddfe3e0 # v7.0.0
        with:
          persist-credentials: false
      - uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
        with:
          python-version: "3.13"
      - run: pip install -r requirements.txt
      - uses: OWNER/judgecal/host@v1 # zizmor: ignore[unpinned-uses] Pin a commit if you prefer.
        with:
          judge: evals/judges.py:grade
          labels: evals/labels.jsonl # or another tool's export
          # Put here every other file that the judge uses. A change elsewhere skips the check.
          watch: app/prompts/**, requirements.txt
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
