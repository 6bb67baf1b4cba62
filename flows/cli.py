"""The command line: arguments and exit codes. It imports nothing heavy, so that --help is instant."""

import argparse
import gc
import io
import os
import signal
import sys
from importlib import import_module
from pathlib import Path

from foldwise.schemas.errors import Cancelled, FoldwiseError

EXIT_CODES = """exit codes:
  0 done    2 bad spec or data    3 a gate failed    4 a model or a table failed    1 a bug of ours"""


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="foldwise",
        description="How good each model really is, and whether the leader is really better.",
        epilog=EXIT_CODES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="store_true", help="show the version")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    def command(name: str, does: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=does, description=does)

    demo = command("demo", "evaluate the default models on the bundled breast cancer table")
    run = command("run", "evaluate a spec, or a table with --target")
    check = command("check", "read and validate, and show the plan; fit nothing")
    init = command("init", "write a commented spec that spells out every inferred choice")
    for each in (run, check):
        each.add_argument("source", type=Path, help="a spec (.toml) or a table")
    init.add_argument("source", type=Path, metavar="table")
    init.add_argument("--output", "-o", type=Path, help="the spec to write (default: NAME.toml, here)")
    for each in (demo, run, check, init):
        each.add_argument("--target", help="the column to predict")
        each.add_argument("--positive", help="the class to detect")
        each.add_argument(
            "--models", action="append", metavar="A,B", help='names from the spec or the catalogue, or "all"'
        )
        each.add_argument("--metrics", action="append", metavar="A,B", help="the first one ranks")
        each.add_argument(
            "--set", action="append", default=[], metavar="KEY=VALUE", help="any spec key; repeatable"
        )
    for each in (demo, run):
        each.add_argument("--out", type=Path, help="the folder for runs (default: runs)")
        each.add_argument("--jobs", type=int, help="worker processes (default: every core)")
        each.add_argument("--no-cache", action="store_true", help="neither read nor keep cached fits")
        each.add_argument("--untracked", action="store_true", help="use no Prefect server")

    compare = command("compare", "test a long table of scores (model, fold, metric, value) made by any tool")
    compare.add_argument("scores", type=Path)
    compare.add_argument("--folds", type=int, help="folds in one repeat")
    compare.add_argument("--test-share", type=float, help="the share of rows in each test set")
    compare.add_argument("--higher", action="append", default=[], metavar="METRIC", help="higher is better")
    compare.add_argument("--lower", action="append", default=[], metavar="METRIC", help="lower is better")
    compare.add_argument("--test", help="the test that decides")
    compare.add_argument("--alpha", type=float, default=0.05)
    compare.add_argument("--reference", help="the model in production")
    compare.add_argument("--negligible", type=float, help="a difference too small to matter")
    for each in (demo, run, check, compare):
        each.add_argument("--json", action="store_true", help="print one JSON object")

    command("report", "render a stored run again, without fitting").add_argument("run_dir", type=Path)
    history = command("history", "show a study's past runs, and what changed")
    history.add_argument("source", type=Path, metavar="spec", help="a spec, or a study's folder of runs")
    history.add_argument("--out", type=Path, help="the folder for runs, if the spec's was overridden")
    history.add_argument("--metrics", metavar="A,B", help="default: those of the last run")
    serve = command("serve", "run specs on their schedules")
    serve.add_argument("specs", type=Path, nargs="+", metavar="spec")
    ui = command("ui", "start a local Prefect server and its UI, on loopback")
    for each in (serve, ui):
        each.add_argument("--port", type=int, default=4200, help="of the local server (default: 4200)")
    command("models", "list the model catalogue")
    command("metrics", "list the metrics")
    return parser


def execute(argv: list[str] | None = None) -> int:
    parser = _parser()
    args = parser.parse_args(argv)
    if args.version:
        print(import_module("importlib.metadata").version("foldwise"))
        return 0
    if not args.command:
        parser.print_help()
        return 0
    try:
        return int(getattr(import_module("foldwise.flows.commands"), args.command)(args) or 0)
    except FoldwiseError as error:
        print(error, file=sys.stderr)
        return 2
    except (KeyboardInterrupt, Cancelled) as stop:
        print(str(stop) or "\nStopped.", file=sys.stderr)
        return 130


def main() -> None:
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))  # so that clean-up runs
    if isinstance(sys.stdout, io.TextIOWrapper):  # its encoding may lack a letter of ours or of the table's
        sys.stdout.reconfigure(errors="backslashreplace")
    # Or the processes that we start would import a stray random.py from the working folder.
    os.environ["PYTHONSAFEPATH"] = "1"
    gc.set_threshold(100_000)  # importing the libraries would otherwise set off hundreds of collections
    try:
        code = execute()
        sys.stdout.flush()
    except BrokenPipeError:  # as with `foldwise models | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        code = 141
    gc.freeze()  # or Python would walk every object once more on its way out
    sys.exit(code)
