"""What the bucket holds in the end, against what callers were told and what really happened."""

import gzip
import json
from collections import Counter

from agent.request import read_event
from ledger.archive import FOLDS, LOOSE
from ledger.store import Ledger


def forecasts(bucket, tally):
    """Reads the objects as plain JSON, and not through the code that wrote them."""
    stored, tables = {}, set()
    loose = bucket.names(LOOSE)
    folds = [name for name in bucket.names(FOLDS) if name.endswith(".gz")]
    for name in (*loose, *folds):
        data = bucket.read(name).data
        for line in (gzip.decompress(data) if name in folds else data).splitlines():
            record = json.loads(line)
            stored[record["id"]] = record["decision"]["probabilities"]
            tables.add(record.get("table_version"))
    missing = tally.answers.keys() - stored.keys()
    return {
        "lost silently": len(missing - tally.unstored),
        "lost with warning": len(missing & tally.unstored),
        "altered": sum(stored.get(id, told) != told for id, told in tally.answers.items()),
        "not folded": len(loose),
        "tables served": len(tables - {None}),
    }


def results(home, settled):
    """How the last refit's ledger has the settled questions: right, wrong or unknown."""
    outcomes, found = Ledger(home).outcomes(), Counter()
    for question in settled:
        resolution = outcomes.of(read_event(question.event))
        known = resolution.results if resolution else {}
        is_right = all(came == (label in question.winners) for label, came in known.items())
        found["unknown" if not known else "right" if is_right else "wrong"] += 1
    return found
