"""Runs every benchmark that needs no sound card: a table for each, one plot, and JSON if asked for."""

import argparse
import dataclasses
import json
import platform
import re
import time
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks import (
    calls,
    entities,
    features,
    level,
    loading,
    music,
    playthrough,
    quality,
    scaling,
    startup,
    states,
    voices,
)
from benchmarks.measure import RATE, Row, print_rows

PARTS = {
    module.__name__.rpartition(".")[2]: module
    for module in (
        voices,
        quality,
        calls,
        entities,
        level,
        loading,
        startup,
        features,
        states,
        music,
        scaling,
        playthrough,
    )
}


def plot(rows: list[Row], path: Path) -> None:
    figure = Figure(figsize=(9, 3.8), layout="constrained")
    for axes, work in zip(figure.subplots(1, 2, sharey=True), ("pitched mono", "unpitched mono"), strict=True):
        lines: dict[str, dict[int, float]] = {}
        for row in rows:
            if found := re.fullmatch(rf"(compiled=False, )?{work}, ([\d,]+) voices", row.work):
                count = int(found[2].replace(",", ""))
                costs = (
                    {"compiled=False": row.ours} if found[1] else {"ecs-audio": row.ours, row.peer_name: row.peer or 0}
                )
                for name, cost in costs.items():
                    lines.setdefault(name, {}).setdefault(count, cost * count * RATE / 1e7)
        for name, line in lines.items():
            axes.loglog(list(line), list(line.values()), marker="o", label=name)
        axes.axhline(50, color="grey", linestyle=":", label="half a core")
        axes.set(title=work, xlabel="voices", ylabel="% of one core")
        axes.set_xticks(voices.COUNTS, [f"{count:,}" for count in voices.COUNTS])
        axes.yaxis.set_major_formatter("{x:g}")
        axes.label_outer()
        axes.grid(alpha=0.3)
    axes.legend(fontsize="small")
    figure.savefig(path, dpi=110)


def run_part(name: str) -> list[Row]:
    began = time.perf_counter()
    rows: list[Row] = PARTS[name].rows()
    print(f"\n{name}, in {time.perf_counter() - began:.0f} s\n")
    print_rows(rows)
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--plot", type=Path, default=Path("voices.png"), help="default: %(default)s")
    parser.add_argument("--json", type=Path)
    arguments = parser.parse_args()
    parts = {name: run_part(name) for name in arguments.only}
    if "voices" in parts:
        voices.print_tables(parts["voices"])
        plot(parts["voices"], arguments.plot)
    if arguments.json:
        results = {name: [dataclasses.asdict(row) for row in rows] for name, rows in parts.items()}
        about = {"machine": platform.platform(), "python": platform.python_version()}
        arguments.json.write_text(json.dumps({**about, **results}, indent=1), "utf-8")


if __name__ == "__main__":
    main()
