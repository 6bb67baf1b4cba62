"""The manual's examples run, its links lead somewhere, and its lists are whole."""

import re
import shlex
import shutil
import tomllib
from dataclasses import replace
from pathlib import Path

import pytest
import tomlkit

from foldwise.schemas.data_spec import DataSpec
from foldwise.schemas.result import FRAMES
from foldwise.schemas.spec import ModelSpec, Spec
from foldwise.tasks.fitting.catalogue import CATALOGUE
from foldwise.tasks.runs.spec_file import load_spec
from foldwise.tasks.stats.metrics import METRICS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    found = [
        (page, code)
        for page in PAGES
        for code in re.findall(f"```{language}\n(.*?)```", page.read_text(), re.S)
    ]
    return [pytest.param(code, id=f"{page.stem}-{i}") for i, (page, code) in enumerate(found)]


@pytest.fixture
def samples(warm, tmp_path):
    shutil.copytree(ROOT / "data", tmp_path, dirs_exist_ok=True)


@pytest.mark.parametrize("code", blocks("toml"))
def test_a_spec_example_is_valid(samples, cli, code):
    values = tomllib.loads(code)
    if "datasets" not in values:
        values.setdefault("data", {"path": "breast_cancer.csv", "target": "diagnosis"})
    Path("example.toml").write_text(tomlkit.dumps(values))
    source = load_spec(Path("example.toml")).per_table()[0].data.path
    is_a_sample = source and Path(source).exists()  # any other source can only be shown to be missing
    assert cli("check", "example.toml").code == (0 if is_a_sample else 2)


@pytest.mark.parametrize("code", blocks("python"))
def test_a_python_example_runs(samples, start, code):
    if "prefect" in code:  # it starts a server, which must not outlive it
        Path("example.py").write_text(code)
        out, err = start("python", "example.py").communicate()
        assert "tree wins" in out, err
    else:
        exec(code, {"__name__": "example"})


@pytest.mark.parametrize("code", [block for block in blocks("sh") if block.values[0].startswith("foldwise")])
def test_a_shell_example_runs(samples, cli, code):
    for line in code.splitlines():
        assert cli(*shlex.split(line, comments=True)[1:]).code == 0, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]


@pytest.mark.parametrize("classes", [2, 3])
def test_the_added_metric_and_one_of_amounts_run(measure, table, monkeypatch, classes):
    exec(re.findall("```python\n(.*?)```", (ROOT / "docs/extending.md").read_text(), re.S)[0], recipe := {})
    monkeypatch.setitem(METRICS, "miss_rate", recipe["entry"])
    in_percent = replace(METRICS["rmse"], of_sample=lambda sample: METRICS["mae"](sample) / 100)
    monkeypatch.setitem(METRICS, "share", in_percent)
    quick = {"split.repeats": 1, "bootstrap.rounds": 3}
    run = measure(table(classes=classes), ["tree"], quick)
    assert run.row("tree", "miss_rate")["boot632plus"] == pytest.approx(
        1 - run.row("tree", "recall")["boot632plus"]
    )
    added = measure(table(classes=0), ["tree"], quick).row("tree", "share")
    assert added["ci_high"] < 2 * added["estimate"] and added["boot632plus"] is None


def test_every_key_model_and_column_is_documented():
    def words(page):
        return set(re.findall(r"\w+", " ".join(re.findall("`[^`\n]+`", (ROOT / "docs" / page).read_text()))))

    sections = [Spec, *(type(field.default) for field in Spec.model_fields.values())]
    keys = {key for section in sections for key in getattr(section, "model_fields", ())}
    assert keys <= words("spec.md")
    assert {field.alias or key for key, field in DataSpec.model_fields.items()} - {"name"} <= words("data.md")
    assert {*CATALOGUE, *ModelSpec.model_fields} <= words("models.md")
    assert {column for frame in FRAMES.values() for column in frame.to_schema().columns} <= words(
        "run-folder.md"
    )
