"""`make bench DATA=path [ONLY=name]`. Finished rows are kept in .bench; ONLY measures its rows again."""

import json
import sys
from pathlib import Path

from tests.benchmarks import accuracy, importing, large_files, prediction, training
from tests.support.services import ROOT

BENCHMARKS = {
    "accuracy": accuracy.measure,
    "training": training.measure,
    "prediction": prediction.measure,
    "import": importing.measure,
    "large-files": large_files.measure,
}


def main(data, only=None):
    if only not in (None, *BENCHMARKS):
        sys.exit(f"ONLY is one of: {', '.join(BENCHMARKS)}")
    if not Path(data, "micrographs").is_dir():
        sys.exit(f"{data} has no micrographs folder. docs/benchmarks.md describes the layout.")
    (ROOT / ".bench").mkdir(exist_ok=True)
    for name in [only] if only else BENCHMARKS:
        kept = ROOT / ".bench" / f"{name}.json"
        source = str(Path(data).resolve())
        result = json.loads(kept.read_text()) if kept.exists() and not only else {}
        if result.get("data") != source:
            print(f"Measuring {name}...", file=sys.stderr)
            result = {"data": source, "rows": list(BENCHMARKS[name](Path(source)))}
            kept.write_text(json.dumps(result, indent=1))
        columns = list(result["rows"][0])
        print(f"\n## {name}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}")
        for row in result["rows"]:
            print(f"| {' | '.join(str(row.get(column, '')) for column in columns)} |", flush=True)


main(*sys.argv[1:])
