"""PDF text and tables beside pypdf and pdfplumber, on generated reports, by CPU time."""

import asyncio
import io
import runpy
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import pdfplumber
import pypdf
from agent_skill_pdf import PdfRequest, read_pdf
from agent_skills_core import File
from agent_skills_core.testing import Harness

REPORTS = runpy.run_path(str(Path(__file__).parents[2] / "skills/pdf/tests/reports.py"))
SIZES = {"small": (2, 15), "large": (60, 3)}  # pages, rounds
TEXT_TARGET, TABLES_TARGET = 5, 4


def pypdf_text(data: bytes) -> list[Any]:
    return [page.extract_text() for page in pypdf.PdfReader(io.BytesIO(data)).pages]


def pdfplumber_tables(data: bytes) -> list[Any]:
    with pdfplumber.open(io.BytesIO(data)) as pdf:
        return [page.extract_tables() for page in pdf.pages]


def race(readers: list[Callable[[bytes], list[Any]]], data: bytes, rounds: int) -> list[tuple[float, list[Any]]]:
    """Each reader's median pages per second over interleaved rounds, and what it read."""
    speeds: list[list[float]] = [[] for _ in readers]
    results: list[list[Any]] = [[] for _ in readers]
    for _ in range(rounds):
        for index, reader in enumerate(readers):
            start = time.process_time()
            results[index] = reader(data)
            speeds[index].append(len(results[index]) / (time.process_time() - start))
    return list(zip(map(median, speeds), results, strict=True))


def verdict(line: str, met: bool) -> bool:
    print(f"{line}: {'met' if met else 'MISSED'}")
    return met


def main() -> int:
    met = []
    with asyncio.Runner() as runner:
        harness = runner.run(Harness(read_pdf).__aenter__())

        def ours(data: bytes, tables: bool = False) -> list[Any]:
            request = PdfRequest(file=File.from_bytes("report.pdf", data), tables=tables)
            return [page.tables if tables else page.text for page in runner.run(harness.call(request)).pages]

        for size, (pages, rounds) in SIZES.items():
            data, truth = REPORTS["report"](seed=2024, pages=pages)
            (speed, _), (peer, _) = race([ours, pypdf_text], data, rounds)
            line = f"text,   {size} ({pages} pages): ours {speed:.0f} pages/s, pypdf {peer:.0f}"
            met.append(verdict(f"{line}, {speed / peer:.1f}x, target {TEXT_TARGET}x", speed >= TEXT_TARGET * peer))
            (speed, found), (peer, theirs) = race([lambda pdf: ours(pdf, True), pdfplumber_tables], data, rounds)
            line = f"tables, {size} ({pages} pages): ours {speed:.0f} pages/s, pdfplumber {peer:.0f}"
            met.append(verdict(f"{line}, {speed / peer:.1f}x, target {TABLES_TARGET}x", speed >= TABLES_TARGET * peer))
        score, peer = REPORTS["f1"](found, truth), REPORTS["f1"](theirs, truth)
        met.append(
            verdict(f"tables, cell-adjacency F1: ours {score:.3f}, pdfplumber {peer:.3f}, target higher", score > peer)
        )
        runner.run(harness.__aexit__())
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
