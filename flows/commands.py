"""What each command does and prints. Each imports what it needs, because the libraries take seconds to load."""

import json
import sys
import tomllib
from argparse import Namespace
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from foldwise.schemas.errors import FoldwiseError

if TYPE_CHECKING:
    from foldwise.schemas.result import Batch, Run
    from foldwise.schemas.spec import Spec


def _settings(pairs: list[str]) -> dict[str, Any]:
    settings = {}
    for pair in pairs:
        key, equals, text = pair.partition("=")
        if not equals:
            raise FoldwiseError(f'--set takes KEY=VALUE, as in split.folds=10, not "{pair}".')
        settings[key.strip()] = text
        with suppress(tomllib.TOMLDecodeError):  # bare text needs no quotes
            settings[key.strip()] = tomllib.loads(f"value = {text}")["value"]
    return settings


def _spec(args: Namespace) -> "Spec":
    from foldwise.flows.api import as_names, resolve

    shortcuts = {
        "data.target": args.target,
        "data.positive": args.positive,
        "score.metrics": as_names(args.metrics),
    }
    return resolve(args.source, args.models, shortcuts, _settings(args.set))[0]


def _print_json(value: dict[str, Any]) -> None:
    print(json.dumps(value, indent=2, default=str, allow_nan=False))


def _show(result: "Run | Batch") -> None:
    from foldwise.schemas.result import Run
    from foldwise.tasks.render.terminal import print_batch, print_run

    if isinstance(result, Run):
        print_run(result)
    else:
        print_batch(result)


def demo(args: Namespace) -> int:
    args.source, args.out = (
        Path(__file__).parents[1] / "data" / "breast_cancer.toml",
        args.out or Path("runs"),
    )
    return run(args)


def run(args: Namespace) -> int:
    from foldwise.flows.api import evaluate

    with redirect_stdout(sys.stderr):  # the user's own modules may print
        result = evaluate(
            args.source, target=args.target, positive=args.positive, models=args.models, metrics=args.metrics,
            out=args.out, jobs=args.jobs, cache=False if args.no_cache else None, settings=_settings(args.set),
            tracked=not args.untracked,
        )  # fmt: skip
    if args.json:
        outcome = {
            "failures": result.failures,
            "failed_gates": result.failed_gates,
            "report": result.report.to_dicts(),
        }
        _print_json({"run_dir": result.run_dir} | result.info.model_dump(mode="json") | outcome)
    else:
        _show(result)
    return 3 if result.failed_gates else 4 if result.failures else 0


def check(args: Namespace) -> int:
    from foldwise.flows.preview import preview, print_preview

    spec = _spec(args)
    with redirect_stdout(sys.stderr):
        previews = preview(spec)
    if args.json:
        _print_json(previews[0] if spec.data else {"datasets": previews})
    else:
        print_preview(previews)
    failed = sum("error" in table for table in previews)
    return 2 if failed == len(previews) else 4 if failed else 0


def init(args: Namespace) -> None:
    from foldwise.flows.preview import write_starter_spec

    spec = _spec(args)
    path = args.output or Path(f"{spec.name}.toml")
    for doubt in write_starter_spec(spec, path):
        print(f"Warning: {doubt}")
    print(f"Wrote {path}. Read it, then: foldwise run {path}")


def compare(args: Namespace) -> None:
    from foldwise.flows.listings import print_comparison
    from foldwise.tasks.imported.comparison import compare as compare_scores

    result = compare_scores(
        args.scores, folds=args.folds, test_share=args.test_share, test=args.test, alpha=args.alpha,
        higher_is_better=dict.fromkeys(args.higher, True) | dict.fromkeys(args.lower, False),
        reference=args.reference, negligible=args.negligible,
    )  # fmt: skip
    if args.json:
        frames = {"comparisons": result.comparisons.to_dicts(), "ranks": result.ranks.to_dicts()}
        _print_json({"verdict": result.verdict, "notes": result.notes} | frames)
    else:
        print_comparison(result.verdict, result.notes, result.comparisons, result.ranks)


def report(args: Namespace) -> None:
    from foldwise.schemas.result import Run
    from foldwise.tasks.render.files import render_batch, render_run
    from foldwise.tasks.runs.folder import open_run, replace_files

    result = open_run(args.run_dir)
    replace_files(result.run_dir, render_run(result) if isinstance(result, Run) else render_batch(result))
    _show(result)


def history(args: Namespace) -> None:
    from foldwise.flows.api import as_names
    from foldwise.flows.listings import print_history
    from foldwise.tasks.runs.spec_file import is_spec, load_spec

    if not is_spec(args.source):
        studies = [args.source, *sorted(args.source.glob("tables/*"))]  # a batch has a study for each table
    else:
        spec = load_spec(args.source, {"out": args.out.absolute()} if args.out else {})
        studies = [table.out / table.name for table in spec.per_table()]
    print_history(studies, as_names(args.metrics))


def serve(args: Namespace) -> None:
    from foldwise.flows.schedule import serve_specs

    serve_specs(args.specs, args.port)


def ui(args: Namespace) -> None:
    from foldwise.flows.schedule import serve_ui

    serve_ui(args.port)


def models(args: Namespace) -> None:
    from foldwise.flows.listings import print_models

    print_models()


def metrics(args: Namespace) -> None:
    from foldwise.flows.listings import print_metrics

    print_metrics()
