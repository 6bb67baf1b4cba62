import polars as pl
import pytest
from rich.cells import cell_len

from foldwise.tasks.render.tables import display_rows
from foldwise.tasks.render.terminal import print_batch, print_frame, print_run


@pytest.mark.parametrize("width", [60, 80, 200])
def test_every_number_and_name_is_whole_at_any_width(binary, capsys, monkeypatch, width):
    monkeypatch.setenv("COLUMNS", str(width))
    print_run(binary)
    *lines, path = capsys.readouterr().out.splitlines()
    assert max(map(cell_len, lines)) <= width
    assert path == f"Report: {binary.run_dir / 'report.html'}"
    for row in display_rows(binary):
        own = "".join(line for line in lines if line.startswith(f"{row['model']}  "))
        assert [cell for cell in row.values() if cell not in own] == []


def test_users_text_is_neither_markup_nor_a_control_sequence(hostile, capsys, monkeypatch):
    monkeypatch.delenv("COLUMNS", raising=False)
    print_run(hostile)
    printed = capsys.readouterr().out
    assert hostile.verdict in printed.splitlines()
    assert "[b]x[/b] failed" in printed
    assert "[red]today[/red]" in printed
    assert "\x1b" not in printed


def test_a_batch_names_each_table(batch, capsys):
    print_batch(batch)
    first_words = {line.split("  ")[0] for line in capsys.readouterr().out.splitlines()}
    assert {"first", "a b#c?", "third", "lost", "logistic"} <= first_words


def test_a_listing_wraps_long_text_and_loses_none(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    print_frame(
        pl.DataFrame({"name": ["q" * 100], "rows": [1234567], "text": ["zz " * 60], "p": [float("nan")]})
    )
    printed = capsys.readouterr().out
    assert max(map(cell_len, printed.splitlines())) <= 80
    assert (printed.count("q"), printed.count("zz"), printed.count("1234567")) == (100, 60, 1)
    assert "nan" not in printed
