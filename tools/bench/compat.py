"""How fast schemas are compared and, given a pairs.jsonl, how well. Usage: compat.py [PAIRS]"""

import json
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Any

from _measure import show
from agent_skills_compat import compare


def generated(size: int, leaf: str) -> dict[str, dict[str, Any]]:
    """Large schemas that differ only in one innermost type."""

    def model(**fields: Any) -> dict[str, Any]:
        return {"type": "object", "properties": fields, "required": list(fields)}

    last = {"type": leaf}
    links = {f"m{n}": {"anyOf": [{"$ref": f"#/$defs/m{n + 1}"}, {"type": "null"}]} for n in range(20)}
    shared = {name: model(left=link, right=link) for name, link in links.items()} | {"m20": last}
    variants = [model(kind={"const": n}, value={"type": "string"} if n else last) for n in range(size // 5)]
    return {
        f"{size} fields": model(**{f"f{n}": {"type": "string"} for n in range(size)}, last=last),
        f"{len(variants)} tagged variants": {"oneOf": variants},
        "20 levels, each used twice": {"$defs": shared, "$ref": "#/$defs/m0"},
    }


def score(path: Path) -> None:
    """Print how the verdicts compare with the labels."""
    pairs = [json.loads(line) for line in path.read_text(encoding="utf-8-sig").splitlines() if line.strip()]
    counts = Counter({"right": 0, "missed": 0, "false alarm": 0, "undecidable": 0})
    start = time.process_time()
    for pair in pairs:
        verdict = compare(pair["old"], pair["new"], pair["role"]).breaking
        wrong = "undecidable" if verdict is None else "false alarm" if verdict else "missed"
        counts["right" if verdict == pair["breaking"] else wrong] += 1
        if verdict != pair["breaking"]:
            print(f"  {wrong}: {pair.get('name')}")
    show(f"{len(pairs)} pairs", {**counts, "CPU ms in all": (time.process_time() - start) * 1e3})


def main() -> None:
    """Score the given pairs, or time generated ones."""
    if len(sys.argv) > 1:
        score(Path(sys.argv[1]))
        return
    compare({"type": "number"}, {"type": "integer"})  # Imports the validator.
    figures, narrow = {}, generated(1000, "integer")
    for name, old in generated(1000, "number").items():
        start = time.process_time()
        verdict = compare(old, narrow[name]).breaking
        figures[f"{name} (breaking: {verdict})"] = (time.process_time() - start) * 1e3
    show("CPU ms a comparison", figures)


if __name__ == "__main__":
    main()
