#!/usr/bin/env python3
"""Compares kernels for random problems and plans with the oracle.

A refusal of a pinned plan is counted, and so is an output with no finite element.
Anything else that does not pass prints a command that reproduces it, and the exit
status is 1.
"""

import argparse
import re
import shlex
import subprocess
import sys
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from itertools import accumulate
from random import Random

from cases import Case, draw_case

#: An H100 runs all of these. Hopper has the most paths, so it is drawn most.
HOPPER_CHIPS = ["sm_75", "sm_80", "sm_80", "sm_86", "sm_89", "sm_90"] + ["sm_90a"] * 4

#: A pinned alignment of a dynamic shape can only be refused at the launch.
REFUSAL = re.compile(
    r"has no legal plan|cannot be batch-invariant"
    r"|cannot run .* must be (multiples of|from 0 to 2\^40)"
)
#: Batch-invariant mode says this of some layers, whatever is pinned.
SEVERAL_TOKEN_AXES = "make its tokens one axis"


@dataclass(frozen=True)
class Outcome:
    case: Case
    #: "passed", "empty", "refused" or "failed".
    verdict: str
    message: str = ""
    #: The command that failed, which reads the case from its standard input.
    command: Sequence[str] = ()


def get_command(case: Case, options: argparse.Namespace) -> list[str]:
    return [
        *shlex.split(options.runner),
        "-",
        "--check",
        f"--device={options.device}",
        f"--chip={case.chip}",
        f"--inputs={case.inputs}",
        f"--seed={options.seed}",
        *["--batch-invariant"] * case.is_batch_invariant,
    ]


def get_reproducer(outcome: Outcome, options: argparse.Namespace) -> str:
    case = outcome.case
    command = outcome.command or get_command(case, options)
    show = [sys.argv[0], f"--first={case.number}", f"--chips={case.chip}", "--print"]
    return f"{shlex.join(show)} | {shlex.join(command)}"


def read_outcomes(cases: list[Case], output: str, errors: str) -> list[Outcome]:
    """Returns the outcomes of those cases that have one."""
    ends = list(accumulate(case.text.count("\n") + 1 for case in cases))
    outcomes = {}
    for line, message in re.findall(r"^<stdin>:(\d+):\d+: error: (.*)", errors, re.M):
        case = cases[bisect_right(ends, int(line) - 1)]
        is_refusal = (case.has_pins and REFUSAL.search(message)) or (
            case.is_batch_invariant and SEVERAL_TOKEN_AXES in message
        )
        verdict = "refused" if is_refusal else "failed"
        if "nothing to compare" in message:
            verdict = "empty"
        outcomes.setdefault(case, Outcome(case, verdict, message))
    for case in cases:
        if f"@case_{case.number}: check passed" in output:
            outcomes.setdefault(case, Outcome(case, "passed"))
        elif f"@case_{case.number}: nothing to compare" in output:
            outcomes.setdefault(case, Outcome(case, "empty"))
    return list(outcomes.values())


def run_batch(cases: list[Case], options: argparse.Namespace) -> list[Outcome]:
    """Runs cases that share a command in one process, or more if it crashes."""
    command = [*get_command(cases[0], options), "--split-input-file", "--jobs=1"]
    try:
        process = subprocess.run(
            command,
            input="// -----\n".join(case.text for case in cases),
            capture_output=True,
            text=True,
            timeout=options.timeout,
        )
        outcomes = read_outcomes(cases, process.stdout, process.stderr)
        first_line = (process.stderr or process.stdout).partition("\n")[0]
        cause = f"exit status {process.returncode}: {first_line}"
        # A crash on the way out, or a sanitizer's verdict, belongs to no case.
        is_clean = "error: " not in process.stderr
        if len(outcomes) == len(cases) and process.returncode != int(not is_clean):
            outcomes = []
    except subprocess.TimeoutExpired:
        outcomes, cause = [], "timed out"

    done = {outcome.case for outcome in outcomes}
    rest = [case for case in cases if case not in done]
    if rest and len(cases) == 1:
        return [Outcome(cases[0], "failed", cause)]
    middle = len(rest) // 2
    for half in filter(None, [rest[:middle], rest[middle:]]):
        outcomes += run_batch(half, options)
    # A race or a hang need not happen a second time.
    if rest and all(outcome.verdict != "failed" for outcome in outcomes):
        numbers = ", ".join(str(case.number) for case in rest)
        message = f"{cause}, once, in a process with cases {numbers}"
        outcomes = [outcome for outcome in outcomes if outcome.case != rest[0]]
        outcomes.append(Outcome(rest[0], "failed", message))
    return outcomes


def assemble(cases: list[Case], compiler: str) -> list[Outcome]:
    """Compiles cases that ran on the emulator to a cubin, as one module."""
    command = [compiler, "-", f"--chip={cases[0].chip}", "--emit=cubin"]
    command += ["--batch-invariant"] * cases[0].is_batch_invariant
    source = "".join(case.text for case in cases)
    process = subprocess.run(command, input=source.encode(), capture_output=True)
    if process.returncode == 0:
        return [Outcome(case, "passed") for case in cases]
    if len(cases) == 1:
        message = process.stderr.decode().partition("\n")[0]
        return [Outcome(cases[0], "failed", message, command)]
    middle = len(cases) // 2
    return assemble(cases[:middle], compiler) + assemble(cases[middle:], compiler)


def check_batch(cases: list[Case], options: argparse.Namespace) -> list[Outcome]:
    outcomes = run_batch(cases, options)
    passed = [outcome.case for outcome in outcomes if outcome.verdict == "passed"]
    if not options.assemble or not passed:
        return outcomes
    others = [outcome for outcome in outcomes if outcome.verdict != "passed"]
    return others + assemble(passed, options.assemble)


def summarize(verdicts: Counter[str]) -> str:
    return ", ".join(
        f"{verdicts[v]} {v}" for v in ["empty", "passed", "refused", "failed"]
    )


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--count", type=int, default=100, help="how many cases to run")
    add("--first", type=int, default=0, help="the number of the first case")
    add("--matching", default="", help="skip the cases whose IR lacks this regex")
    add("--seed", type=int, default=0, help="chooses the inputs")
    add("--device", choices=["emulator", "gpu"], default="emulator")
    add("--chips", help="the chips to draw from, separated by commas")
    add("--jobs", type=int, default=1, help="processes to run at once")
    add("--batch", type=int, default=20, help="the most cases in one process")
    add("--timeout", type=int, default=300, help="the most seconds for a process")
    add("--runner", default="build/bin/splitk-run", help="the command to test")
    add("--assemble", metavar="SPLITK_COMPILE", help="also make each case a cubin")
    add("--print", action="store_true", help="print the first case and stop")
    add("--progress", action="store_true", help="print the counts as they grow")
    add("--refusals", action="store_true", help="list the reasons for refusals")
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    chips = HOPPER_CHIPS + ["sm_100", "sm_120"] * (options.device == "emulator")
    if options.chips:
        chips = options.chips.split(",")

    def draw(number: int) -> Case:
        return draw_case(number, Random(f"chip {number}").choice(chips))

    if options.print:
        print(draw(options.first).text, end="")
        return 0

    groups = defaultdict(list)
    for case in map(draw, range(options.first, options.first + options.count)):
        if re.search(options.matching, case.text):
            groups[case.chip, case.inputs, case.is_batch_invariant].append(case)
    batches = [
        group[start : start + options.batch]
        for group in groups.values()
        for start in range(0, len(group), options.batch)
    ]
    batches.sort(key=lambda batch: batch[0].number)

    verdicts, reasons = Counter(), Counter()
    with ThreadPoolExecutor(options.jobs) as pool:
        futures = [pool.submit(check_batch, batch, options) for batch in batches]
        for future in as_completed(futures):
            for outcome in future.result():
                verdicts[outcome.verdict] += 1
                if outcome.verdict == "refused":
                    reasons[re.sub(r"\d+", "N", outcome.message)] += 1
                if outcome.verdict == "failed":
                    reproducer = get_reproducer(outcome, options)
                    print(f"{reproducer}  # {outcome.message}", flush=True)
            if options.progress:
                print(summarize(verdicts), file=sys.stderr)
    if options.refusals:
        for reason, count in reasons.most_common():
            print(f"{count:5} {reason}")
    print(summarize(verdicts))
    # A compiler that refuses everything has not been tested.
    return int(verdicts["failed"] > 0 or verdicts["passed"] == 0)


if __name__ == "__main__":
    sys.exit(main())
