import shutil
from pathlib import Path
from xml.etree import ElementTree


def test_a_backtest_reports_each_file_and_leaves_the_ledger_alone(moorline, examples):
    Path("mixed.jsonl").write_text('{"title": "A?", "resolved_outcome": "No"}\n{"title": "B?"}\n')
    result = moorline("backtest", examples / "resolved.jsonl", "mixed.jsonl", "--json")
    history, mixed = result.objects
    ours = history["overall"]["ours"]
    assert (ours["against_market"]["events"], ours["against_uniform"]["events"]) == (36, 4)
    assert mixed["skipped"] == {"bad": 0, "unresolved": 1}
    assert "40/40" in result.err
    assert result.status == 0
    assert not Path("home").exists()


def test_the_tables_and_the_plot_show_the_reported_figures(moorline, examples):
    name = shutil.copy(examples / "resolved.jsonl", "[b]R&D.jsonl")
    overall = moorline("backtest", name, "--json").objects[0]["overall"]
    shown = moorline("backtest", name, "--plot", "plot.svg").out
    for part in (name, f"{overall['ours']['against_market']['baseline_brier']:.5f}", "Sports"):
        assert part in shown
    plot = ElementTree.parse("plot.svg")
    assert name in plot.getroot().itertext()
    bins = sum(len(scores["reliability"]) for scores in overall.values())
    assert len(plot.findall(".//{*}circle")) == bins


def test_files_that_cannot_be_scored_do_not_stop_the_others(moorline, examples):
    files = ("missing.jsonl", examples / "events.jsonl", examples / "resolved.jsonl")
    result = moorline("backtest", *files, "--json")
    assert (result.status, len(result.objects)) == (1, 1)
    assert "no such file" in result.err
    assert "resolved_outcome" in result.err


def test_online_refuses_rows_that_sources_could_answer_with_hindsight(moorline, examples):
    result = moorline("backtest", examples / "resolved.jsonl", "--online")
    assert (result.status, result.out) == (1, "")
    assert "resolved.jsonl:1: --online needs an as_of" in result.err


def test_the_plot_cannot_replace_a_data_file(moorline, examples):
    name = shutil.copy(examples / "resolved.jsonl", "history.jsonl")
    assert moorline("backtest", "--plot", name, name).status == 1
    assert Path(name).read_bytes() == (examples / "resolved.jsonl").read_bytes()
