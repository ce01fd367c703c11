"""usage: check_page.py PAGE DIRECTORY [HEADING]

Runs a page's `sh` blocks in DIRECTORY, and checks that any other block is part
of what the latest one printed. White space and the names of values don't count,
and `...` stands for anything. A block that starts with `// NAME.mlir` is a file.
With a HEADING, takes only that section.
"""

import re
import subprocess
import sys
from pathlib import Path


def normalize(text):
    return re.sub(r"\s+", "", re.sub(r"%\w+", "%", text))


def check_excerpt(excerpt, output):
    rest = normalize(output)
    for piece in excerpt.split("..."):
        if normalize(piece):
            _, found, rest = rest.partition(normalize(piece))
            if not found:
                sys.exit(f"{output}\nThat output lacks this part of the page:\n{piece}")


def main(page, directory, heading=None):
    source = page.read_text()
    if heading:
        source = source.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    output, excerpts = "", 0
    blocks = re.findall(r"^```(\w+)\n(.*?)^```$", source, re.M | re.S)
    for language, text in blocks:
        if language == "sh":
            output = subprocess.run(
                ["bash", "-ec", text],
                cwd=directory,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            ).stdout
        elif name := re.match(r"// (\w+\.mlir)\n", text):
            (directory / name[1]).write_text(text)
        else:
            check_excerpt(text, output)
            excerpts += 1
    print(excerpts, "excerpts match")


main(*map(Path, sys.argv[1:3]), *sys.argv[3:])
