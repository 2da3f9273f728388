def test_no_path_is_broken_at_80_columns(moorline, examples, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    history = examples / "resolved.jsonl"
    moorline("predict", history)
    moorline("resolve", "--from", history)
    for command in (("backtest", history), ("refit",)):
        lines = moorline(*command).out.splitlines()
        below = [
            lines[i + 1].split()[0] for i, s in enumerate(lines) if s.strip() == "multi-outcome-"
        ]
        assert "base-rate" in below
