"""Print the width tables, in Markdown: python -m benchmarks.width [requests] [files] [ledger]

Growth is the time at ten times the usual size over the time at the usual size. Work in proportion
to the input gives at most 10, and work in proportion to its square up to 100.
"""

import os
import sys
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.width import commands, endpoints
from tests.support.made_up import fill, store_run
from tests.support.server import running_server

LEDGERS = (100, 10_000, 100_000)


def show(name, sizes, times):
    cells = [f"{1000 * t:,.0f} ms" if t >= 0.01 else f"{1000 * t:.1f} ms" for t in times]
    sizes = " / ".join(f"{size:,}" for size in sizes)
    print("|", " | ".join([name, sizes, *cells, f"{times[2] / times[1]:.1f}"]), "|", flush=True)


def show_all(rows):
    for name, sizes, seconds in rows:
        show(name, sizes, [seconds(size) for size in sizes])


def requests():
    with TemporaryDirectory() as folder, running_server(folder) as server:
        show_all(endpoints.on_requests(server))


def files():
    show_all(commands.on_files())


def ledger():
    times = defaultdict(list)
    for size in LEDGERS:
        with TemporaryDirectory() as folder:
            forecast_id = fill(Path(folder, "home"), size)[size // 2].id
            store_run(Path(folder, "home"), ticks=size // 10)
            rows = list(commands.on_ledger(folder, forecast_id))
            with running_server(folder) as server:
                rows += endpoints.on_ledger(server, forecast_id)
        for name, seconds in rows:
            times[name].append(seconds)
    for name, seconds in times.items():
        show(name, LEDGERS, seconds)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (requests, files, ledger)}
    for name in sys.argv[1:] or parts:
        print(f"\n| {name.title()} | Sizes | Small | Usual | Ten times | Growth |\n{'|---' * 6}|")
        parts[name]()
        print(f"\nLoad average: {os.getloadavg()[0]:.1f}")
