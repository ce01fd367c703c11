"""usage: assemble.py CHIP GLOB...

Assembles the default plan of each benchmark problem whose "SET/NAME" matches.
On sm_75, which has no bf16, f16 takes its place.
"""

import re
import subprocess
import sys
from fnmatch import fnmatch

from benchmarks.problems import problem_sets

# ptxas reports serialised wgmma (C75xx) as mere information.
FAULT = re.compile(r".*(\b[1-9]\d* bytes (stack frame|spill)|C75\d\d|warning).*")

chip, *globs = sys.argv[1:]
problems = [
    problem
    for name, members in problem_sets().items()
    for problem in members
    if any(fnmatch(f"{name}/{problem.name}", glob) for glob in globs)
]
assert problems, "no problem has such a name"

faults = []
for problem in problems:
    compiler = ["splitk-compile", "-", "--chip", chip]
    source = (
        problem.source.replace("bf16", "f16") if chip == "sm_75" else problem.source
    )
    ptx = subprocess.check_output(compiler, input=source, text=True)
    assembler = ["ptxas", "--verbose", f"--gpu-name={chip}", "-o", "/dev/null", "-"]
    report = subprocess.run(assembler, input=ptx, text=True, capture_output=True)
    assert report.returncode == 0 and "stack frame" in report.stderr, report.stderr
    faults += [f"{problem.name}: {line[0]}" for line in FAULT.finditer(report.stderr)]
sys.exit("\n".join(faults) or None)
