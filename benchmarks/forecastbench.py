"""Brier scores of a ForecastBench forecast set, each half beside its baselines.

python -m benchmarks.forecastbench QUESTIONS RESOLUTIONS FORECASTS
"""

import json
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

from agent.files import Row, read_files

DRAWS = 10_000


def main(questions: str, resolutions: str, forecasts: str) -> None:
    given = {
        (row["source"], row["id"], str(row["resolution_date"])): row["forecast"]
        for row in json.loads(Path(forecasts).read_bytes())["forecasts"]
    }
    halves = defaultdict(lambda: defaultdict(list))
    ((_, rows),) = read_files([questions, resolutions])
    for row in rows:
        if isinstance(row, Row) and row.resolution:
            slot, quoted, y = row.slot, row.event.quoted, row.resolution.results["Yes"]
            ours = given[slot.source, slot.id, str(slot.resolution_date)]
            baseline = quoted.quotes()[0].price if quoted else 0.5
            losses = (ours - y) ** 2, (baseline - y) ** 2, 1
            halves[row.event.category][slot.source, slot.id].append(losses)
    for half, by_question in halves.items():
        # Questions are drawn whole, as the dates of one series move together.
        sums = np.array([np.sum(losses, axis=0) for losses in by_question.values()])
        ours, baseline, count = sums.sum(axis=0)
        drawn = np.random.default_rng(0).choice(sums, (DRAWS, len(sums))).sum(axis=1)
        low, high = np.quantile(1 - drawn[:, 0] / drawn[:, 1], [0.025, 0.975])
        print(
            f"{half}: {count:.0f} rows of {len(sums)} questions; Brier {ours / count:.4f}, "
            f"frozen price or 0.5 {baseline / count:.4f}; "
            f"skill {1 - ours / baseline:+.1%} ({low:+.1%} to {high:+.1%})"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
