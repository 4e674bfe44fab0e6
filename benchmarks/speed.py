"""Run evalframe beside its peers, check that the results agree, and print a Markdown table.

    python -m benchmarks.speed [targets] [wide] [large] [--only TEXT]

Each case has a process of its own. A time is the median of up to five runs. Memory is how much the
resident size grew during the first run. The ratio is the fastest peer's time over ours.
"""

import argparse
import importlib
import os
import re
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from benchmarks.harness import measure

SUITES = ("targets", "wide", "large")


def cases(suite):
    return importlib.import_module(f"benchmarks.{suite}").CASES


def row(suite, index):
    case = cases(suite)[index]
    ours, peers, remark = measure(case.build())
    cells = [case.name + (f" ({remark})" if remark else ""), describe(ours)]
    if not peers:
        return [*cells, "", "", ""]
    name, fastest = min(peers.items(), key=lambda peer: peer[1].seconds)
    ratio = fastest.seconds / ours.seconds
    target = f"{case.target:.2g}" + ("" if ratio >= case.target else " **missed**")
    return [*cells, f"{name}: {describe(fastest)}", f"{ratio:.{2 if ratio < 10 else 0}f}", target]


def describe(measured):
    seconds = measured.seconds
    time = f"{seconds:.1f} s" if seconds >= 2 else f"{1000 * seconds:,.{int(seconds < 0.01)}f} ms"
    return f"{time}, {measured.extra_bytes / 1e6:,.0f} MB"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=["targets"], help=", ".join(SUITES))
    parser.add_argument("--only", default="", help="a regular expression for the names of cases")
    arguments = parser.parse_args()
    failed = False
    os.environ["PYTHONWARNINGS"] = "ignore:PySpark does not yet"  # about pandas, from pandera
    for suite in arguments.suites:
        if suite not in SUITES:
            parser.error(f"{suite} is not one of {', '.join(SUITES)}")
        print("| workload | evalframe | fastest peer | ratio | target |\n|---|--:|--:|--:|---|")
        for index, case in enumerate(cases(suite)):
            if re.search(arguments.only, case.name):
                with ProcessPoolExecutor(1, get_context("spawn")) as process:
                    outcome = process.submit(row, suite, index)
                if error := outcome.exception():
                    failed = True
                    print(f"{case.name} failed: {error!r}", file=sys.stderr)
                else:
                    print(f"| {' | '.join(outcome.result())} |", flush=True)
        print()
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
