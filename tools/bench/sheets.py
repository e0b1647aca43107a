"""`read_sheet` through the runtime beside openpyxl, and both skills at ten times the input, by CPU time."""

import json
import os
import subprocess
import sys
import tempfile
from datetime import date, timedelta
from pathlib import Path
from statistics import median
from typing import Any

from _measure import show, target

ROWS, ROUNDS = 100_000, 3
COLUMNS = ["id", "customer", "zip", "day", "amount", "paid"]


def table(count: int) -> list[list[Any]]:
    first = date(2020, 1, 1)
    return [
        [n, f"Customer {n % 5000}", f"{n % 99999:05}", first + timedelta(n % 1500), n * 0.37, n % 3 == 0]
        for n in range(count)
    ]


def usage() -> tuple[float, float]:
    """CPU milliseconds and peak megabytes so far, the workbook reader's process included."""
    import resource

    both = [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
    return sum(u.ru_utime + u.ru_stime for u in both) * 1e3, sum(u.ru_maxrss for u in both) / 1024


def work(job: str, path: Path, count: int) -> None:
    """Do one job in this process, and print what it cost."""
    import openpyxl
    from agent_skill_sheets import read_sheet, write_sheet
    from agent_skills_core import File
    from agent_skills_runtime import BlockingRuntime

    if job == "make":
        import xlsxwriter

        with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
            sheet = book.add_worksheet()
            for place, row in enumerate([COLUMNS, *table(count)]):
                sheet.write_row(place, 0, row)
        path.with_suffix(".csv").write_text("\n".join(",".join(map(str, row)) for row in [COLUMNS, *table(count)]))
        return
    rows = json.loads(json.dumps(table(count), default=str)) if job == "write" else []
    with BlockingRuntime([read_sheet, write_sheet]) as runtime:
        start, _ = usage()
        if job == "write":
            runtime.call("write_sheet", {"name": path.name, "columns": COLUMNS, "rows": rows})
        elif job == "read":
            assert len(runtime.call("read_sheet", {"file": File.from_path(path), "limit": count})["rows"]) == count
        else:
            assert len(list(openpyxl.load_workbook(path, read_only=job == "read-only").active.values)) == count + 1
        end, peak = usage()
    print(json.dumps([end - start, peak]))


def run(job: str, path: Path, count: int) -> Any:
    output = subprocess.check_output([sys.executable, __file__, job, os.fspath(path), str(count)])
    return output and json.loads(output)


def typical(job: str, path: Path, count: int) -> list[float]:
    return [median(figures) for figures in zip(*(run(job, path, count) for _ in range(ROUNDS)), strict=True)]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        paths = {count: Path(folder, f"{count}.xlsx") for count in (ROWS // 10, ROWS)}
        for count, path in paths.items():
            run("make", path, count)
        jobs = {"read_sheet": "read", "openpyxl, read-only": "read-only", "openpyxl": "default"}
        rounds = [{name: run(job, paths[ROWS], ROWS)[0] for name, job in jobs.items()} for _ in range(ROUNDS)]
        times = {name: median(one[name] for one in rounds) for name in jobs}
        show(f"Read {ROWS:,} rows of xlsx, CPU ms", times)
        for peer in list(jobs)[1:]:
            target(f"faster than {peer}", times[peer] / times["read_sheet"], 5)
        for job in ("read", "write"):
            for ending in (".xlsx", ".csv"):
                small, large = (typical(job, path.with_suffix(ending), count) for count, path in paths.items())
                for unit, one, ten in zip(("CPU ms", "peak MB"), small, large, strict=True):
                    show(f"{job} {ending}, {unit}", {"1x": one, "10x": ten})
                    target("input's growth over its growth", 10 * one / ten, 1)


if __name__ == "__main__":
    work(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3])) if sys.argv[1:] else main()
