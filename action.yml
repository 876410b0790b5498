name: judgecal
description: Tells you whether your LLM judge can be trusted, on every pull request and on a schedule.
branding:
  icon: check-circle
  color: green

# Defaults live in judgecal/config/settings.py, and docs/action.md lists them. An empty input is unset.
inputs:
  # Model
  model:
    description: The model, as provider:name.
  base-url:
    description: The address of a server or gateway to call.
  temperature:
    description: The judge's temperature; 0 unless its front matter has one.
  max-tokens:
    description: The cap on a reply, reasoning included.
  reasoning-effort:
    description: Such as none, low or high.
  extra-body:
    description: A JSON object to merge into each request, such as its top_p or service_tier.

  # Probe
  probe:
    description: Run the probe.
  items:
    description: The probe's items, in place of the bundled ones.
  probe-prompt:
    description: The probe's system prompt.
  repeats:
    description: The probe's calls.
  probe-temperature:
    description: The probe's temperature.

  # Validator
  judge:
    description: The judge's prompt file, or its Python function as FILE.py:NAME.
  labels:
    description: "Labelled items: JSONL, JSON, CSV, TSV, xlsx."
  data:
    description: Unlabelled items, such as traces, or the text that the labels lack.
  verdicts:
    description: Recorded verdicts in a file of their own, such as a tool's results.
  verdicts-b:
    description: A candidate's recorded verdicts, to compare with verdicts.
  judge-b:
    description: A candidate prompt to compare with judge.
  model-b:
    description: A candidate model to compare with model.
  models:
    description: "A shortlist in place of model: finds the cheapest that passes."
  base-labels:
    description: "An earlier label file: lists the items removed or relabelled since."
  bootstrap:
    description: Also give intervals from this many resamples. They never gate.
  check-bias:
    description: "The bias tests: all, none, or some of position, verbosity, length, injection, formatting, empty."
  quick:
    description: Skip the bootstrap, and the bias tests that change an output.
  sample:
    description: Judge only this many of the items.
  seed:
    description: Seeds samples and resamples.
  cluster-by:
    description: The column whose equal values mark related items, or none. The input unless set.
  alt-test-allowance:
    description: "An annotator's allowed lead: 0.1 for a crowd, 0.15 if skilled, 0.2 for experts."
  kind:
    description: binary, pairwise, score, ordered or categories, where the labels don't tell.
  scale:
    description: "The scale of scores, such as 1-5, or of words, lowest first: low,medium,high."
  pass-label:
    description: The label that means pass.
  encoding:
    description: The code page of files that are not Unicode, such as cp1252.

  # Judge
  judge-command:
    description: A program that takes items and gives verdicts as JSON lines.
  python:
    description: The interpreter of a Python judge; the python on PATH unless set.
  judge-timeout:
    description: The seconds that code may take on an item, besides its relayed calls.
  schema:
    description: A file with the JSON schema of its replies.
  tool:
    description: A file with the tool that it is made to call.
  votes:
    description: Ask this many times, and take the commonest verdict or the mean score.

  # Reading
  verdict-field:
    description: The dotted path of the verdict in a structured reply.
  verdict-pattern:
    description: A regular expression whose first group is the verdict in a reply.
  verdict-map:
    description: The judge's words for the labels, such as A=pass,B=fail.
  pass-at:
    description: A score judge's lowest passing score, or auto to suggest one. <=0.3 if low scores pass.

  # Columns
  id-column:
    description: The key that joins the files, in each that has it; none joins by text.
  label-column:
    description: The column of human labels.
  criteria:
    description: Several label columns, each read from the reply's field of that name.
  input-column:
    description: The column of inputs.
  output-column:
    description: The column of outputs; for pairs, two with a comma between.
  annotator-columns:
    description: One column for each annotator's labels.
  annotator-id-column:
    description: Who voted, where each vote has a row; none if each row is an item.
  notes-column:
    description: People's reasons for their labels. The judge is never shown them.
  verdict-column:
    description: A column of recorded verdicts or replies, in place of judge and model.
  verdict-column-b:
    description: A candidate's recorded verdicts, to compare with verdict-column.
  swapped-column:
    description: Recorded replies to each pair in the other order.

  # Gate
  threshold:
    description: The lowest kappa.
  min-tpr:
    description: The lowest share of true passes found.
  min-tnr:
    description: The lowest share of true fails caught.
  min-per-class:
    description: The fewest scored passes and fails; other kinds need three times as many items.
  max-unscored:
    description: The largest share of items with no verdict.
  fail-on-regime:
    description: "The regimes that fail: auto, none, or a list."
  fail-on-bias:
    description: "The least bias that fails: none, minor or major."
  max-kappa-drop:
    description: The drop in kappa allowed to a candidate that is clearly worse.
  slice-by:
    description: Columns, such as language, whose every value is measured and gated by itself.
  fail:
    description: Exit with 1 when the gate fails; false only reports.

  # Running
  project:
    description: The project file; judgecal.yml where no judge or labels are given.
  watch:
    description: More paths or patterns whose change runs the check.
  out:
    description: The run folder.
  cache:
    description: A folder of stored replies that you keep between runs; not for schedules.
  no-cache:
    description: Neither read nor store replies.
  offline:
    description: Answer from stored replies alone.
  batch:
    description: "Use the provider's batch API: half the price, but slow."
  concurrency:
    description: A ceiling on the calls in flight.
  rpm:
    description: A ceiling on the calls a minute.
  max-calls:
    description: Never make more calls than this.
  max-cost:
    description: Never spend more dollars than this.
  dry-run:
    description: Show the calls and the price to expect; call nothing.

  # Action
  publish-labels:
    description: In a public repository, quote items and labels not committed to it.
  github-token:
    description: Reads the base and earlier runs; writes the comment and issue.
    default: ${{ github.token }}
  name:
    description: Tells several steps apart in comments and artifacts.
  comment:
    description: Keep a comment on the pull request up to date.
  artifact:
    description: Upload the run folder as an artifact.

outputs:
  passed:
    description: true if the gate passed or the check was skipped, otherwise false.
  verdict:
    description: DEPLOY, DEPLOY WITH CAVEATS, REVISE, INCONCLUSIVE, SKIPPED or NOT_EVALUATED.
  regime:
    description: The probe's regime, such as CALIBRATED.
  kappa:
    description: Cohen's kappa with the labels; weighted for scores.
  tpr:
    description: The share of true passes found.
  tnr:
    description: The share of true fails caught.
  recommended:
    description: The model that a shortlist picks, as provider:name.
  report-path:
    description: The path of report.json from the workspace.

runs:
  using: docker
  image: Dockerfile
