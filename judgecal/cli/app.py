"""The commands and their options."""

import io
import sys
import traceback
from pathlib import Path
from typing import Annotated

import typer

from judgecal.cli.options import Given, named, with_settings
from judgecal.cli.output import Format, Output
from judgecal.cli.repeats import OneValueEach
from judgecal.config.settings import Settings
from judgecal.core import bundled
from judgecal.core.version import VERSION
from judgecal.errors import JudgecalError, RunError
from judgecal.report.escape import plain

app = typer.Typer(
    cls=OneValueEach,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


FormatOption = Annotated[
    Format | None,
    typer.Option(help="Markdown unless --output ends in .json.", case_sensitive=False),
]
OutputOption = Annotated[Path | None, typer.Option(help="Write the report here, not to stdout.")]

PARTS = "The parts of a check, on their own"

PROJECT = ["project", "watch"]
RECORDED = ["verdict_column", "verdict_column_b", "swapped_column"]
ALL = named("Model", "Probe", "Validator", "Judge", "Reading", "Columns", "Gate", "Running")
PROBE = [
    *named("Model", "Probe", "Running", without=["probe", "temperature", *PROJECT]),
    "encoding",
    "fail_on_regime",
    "fail",
]
VALIDATE = named(
    "Model",
    "Validator",
    "Judge",
    "Reading",
    "Columns",
    "Gate",
    "Running",
    without=["fail_on_regime", *PROJECT],
)
LABEL = [
    *("judge", "labels", "data", "verdicts", "verdicts_b", "judge_b", "model_b", "sample", "seed"),
    *("kind", "scale", "pass_label", "encoding", "cluster_by", "threshold", "min_per_class"),
    *named("Model", "Judge", "Reading", "Columns", "Running", without=["out", "watch"]),
]
IMPROVE = [
    *("judge", "labels", "data", "check_bias", "sample", "seed", "votes", "schema", "tool"),
    *("kind", "scale", "pass_label", "encoding", "max_unscored", "cluster_by"),
    *named(
        "Model",
        "Reading",
        "Columns",
        "Running",
        without=[*RECORDED, "criteria", "out", "batch", *PROJECT],
    ),
]
RUN = [
    *("judge", "data", "labels", "kind", "scale", "pass_label", "encoding"),
    *("sample", "seed", "check_bias", "max_unscored"),
    *named("Model", "Judge", "Reading", "Columns", "Running", without=[*RECORDED, "out", "watch"]),
]


# The bundled example: a judge of support replies, on a model small enough for any laptop.
DEMO_SETTINGS: dict[str, object] = {
    "model": "local:HuggingFaceTB/SmolLM2-135M-Instruct",
    "judge": bundled.DEMO / "judge.md",
    "labels": bundled.DEMO / "labels.jsonl",
    "repeats": 10,
    "quick": True,
    "no_cache": True,  # Live every time, and it leaves nothing in the user's store.
}

OWN_MODEL_NOTE = (
    "The demo's own model has 135 million parameters, which makes it a poor judge. Catching a "
    "poor judge is the point: this is the report that would stop it from being merged. "
    "To try a real judge, add --model provider:name."
)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"judgecal {VERSION}")
        raise typer.Exit


@app.callback(
    epilog="Exits with 0 on a pass, 1 on a failed gate, 2 on bad input and 3 if cut short."
)
def judgecal(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Tells you whether your LLM judge can be trusted."""


@app.command()
@with_settings(["model", "base_url", "out"], **DEMO_SETTINGS | {"fail": False})
def demo(given: Given) -> None:
    """See a poor judge caught, on an example. Needs no key."""
    from judgecal.cli import commands

    commands.check(given, Output())
    if given["model"] == DEMO_SETTINGS["model"]:
        print(f"\n{OWN_MODEL_NOTE}", file=sys.stderr)
    print("The example's items are model-labelled.", file=sys.stderr)


@app.command()
@with_settings(LABEL, probe=False)
def label(
    given: Given,
    name: Annotated[str | None, typer.Argument(help="The check of judgecal.yml to label.")] = None,
    annotator: Annotated[str, typer.Option(help="Your name, where several people label.")] = "",
    review: Annotated[
        bool, typer.Option("--review", help="Confirm or correct labels beside the judge's reasons.")
    ] = False,
    second_opinion: Annotated[
        bool, typer.Option("--second-opinion", help="Vote on the items that others have labelled.")
    ] = False,
    sheet: Annotated[
        int | None,
        typer.Option(min=1, help="Open no page: add this many blank rows to a .csv or .xlsx file."),
    ] = None,
    show: Annotated[str, typer.Option(help="More columns to show, with commas between.")] = "",
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="The page's port; 0 is any free one.")
    ] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page in a browser.")] = True,
) -> None:
    """Label your traces in a browser, those that tell the most first."""
    from judgecal.cli.label import PageOptions, label

    columns = [each.strip() for each in show.split(",") if each.strip()]
    options = PageOptions(annotator.strip(), review, second_opinion, columns, port, browser, sheet)
    label(given, name, options)


@app.command()
@with_settings(ALL)
def check(
    given: Given,
    names: Annotated[
        list[str] | None,
        typer.Argument(help="The checks of judgecal.yml to run; all unless given."),
    ] = None,
    base: Annotated[
        Path | None,
        typer.Option(help="An earlier project file, to compare as a pull request does."),
    ] = None,
    format: FormatOption = None,
    output: OutputOption = None,
) -> None:
    """Say whether a judge can be trusted, and write report.html."""
    from judgecal.cli import commands

    commands.check(given, Output(format, output), names or (), base)


@app.command()
@with_settings(IMPROVE)
def improve(
    given: Given,
    editor_model: Annotated[
        str | None, typer.Option(help="The model that edits; the judge's unless set.")
    ] = None,
    editor_base_url: Annotated[
        str | None, typer.Option(help="The editor's own server or gateway.")
    ] = None,
    rounds: Annotated[int, typer.Option(min=1, max=50, help="The most rounds of edits.")] = 6,
    format: FormatOption = None,
    output: OutputOption = None,
) -> None:
    """Look for a better prompt, and print the diff if the gain is proved."""
    from judgecal.cli.improve import improve

    improve(given, Output(format, output), editor_model, editor_base_url, rounds)


@app.command()
@with_settings(RUN, probe=False)
def run(
    given: Given,
    name: Annotated[
        str | None, typer.Argument(help="The check of judgecal.yml whose judge to run.")
    ] = None,
    output: Annotated[Path | None, typer.Option(help="The verdict file: .jsonl or .csv.")] = None,
    format: Annotated[
        Format | None, typer.Option(help="Of the summary on stdout.", case_sensitive=False)
    ] = None,
) -> None:
    """Run the judge on unlabelled items, and save its verdicts."""
    from judgecal.cli.run import run

    run(given, name, output, Output(format))


@app.command()
@with_settings(
    [
        "verdict_column",
        "verdict_field",
        "verdict_pattern",
        "input_column",
        "output_column",
        "encoding",
        "max_unscored",
        "cluster_by",
    ]
)
def estimate(
    given: Given,
    report: Annotated[
        Path, typer.Option(help="The judge's judgecal-results folder, or its report.json.")
    ],
    verdicts: Annotated[
        Path, typer.Option(help="Its verdicts on unlabelled items, as `run` saves them.")
    ],
    same_pool: Annotated[
        bool,
        typer.Option(
            "--same-pool", help="The labelled items were drawn from these, at random or by verdict."
        ),
    ] = False,
    format: FormatOption = None,
    output: OutputOption = None,
) -> None:
    """Estimate the true pass rate from those verdicts."""
    from judgecal.cli import commands

    commands.estimate(given, report, verdicts, Output(format, output), same_pool=same_pool)


@app.command(rich_help_panel=PARTS)
@with_settings(VALIDATE, probe=False)
def validate(given: Given, format: FormatOption = None, output: OutputOption = None) -> None:
    """Compare a judge with people's labels. Saves files only with --out."""
    from judgecal.cli import commands

    commands.validate(given, Output(format, output))


@app.command(rich_help_panel=PARTS)
@with_settings(PROBE)
def probe(given: Given, format: FormatOption = None, output: OutputOption = None) -> None:
    """Find a model's habit with scores, such as giving everything a 7."""
    from judgecal.cli import commands

    commands.probe(given, Output(format, output))


@app.command(rich_help_panel=PARTS)
@with_settings(["encoding"])
def aggregate(
    given: Given,
    runs_dir: Annotated[Path, typer.Option(help="The folder of run-NNN.json files.")],
    items: Annotated[Path | None, typer.Option(help="The items that they scored.")] = None,
    out: Annotated[Path | None, typer.Option(help="Where to write; --runs-dir unless set.")] = None,
) -> None:
    """Find that habit again from a probe's saved runs, with no call."""
    from judgecal.cli import commands

    commands.aggregate(runs_dir, items, out or runs_dir, Settings.parse(given).encoding)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="\n")
    try:
        app(prog_name="judgecal")
    except JudgecalError as error:
        print(f"Error: {plain(error.message)}", file=sys.stderr)
        for line in error.excerpt.splitlines():
            print(f"  | {plain(line)}", file=sys.stderr)
        sys.exit(error.exit_code)
    except Exception:
        # Python's own exit code would be 1, which here means that the gate failed.
        traceback.print_exc()
        sys.exit(RunError.exit_code)
