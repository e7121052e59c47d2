"""Runs CTest in a build folder, and then counts and names the tests that could not run.

    run_ctest.py BUILD [CTEST ARGS]

A test that cannot run prints "Skipped: REASON", and then "[  SKIPPED ] NAME" unless the whole
program is skipped. With SONDE_REQUIRE_TESTS=1 that is a failure, unless hardware was lacking.
"""

import os
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from xml.etree.ElementTree import parse

LACKS_HARDWARE = re.compile(r"this (machine has no GPU|processor lacks)")
SKIP = re.compile(r"(?m)^Skipped: (.*)\n(?:\[  SKIPPED \] (.*))?")


def skipped_tests(report):
    """From CTest's JUnit report: the names for each reason."""
    names = defaultdict(list)
    for case in parse(report).iter("testcase"):
        output, program = case.findtext("system-out") or "", case.get("name")
        found = SKIP.findall(output)
        for reason, name in found:
            names[reason].append(f"{program} ({name})" if name else program)
        if not found and (case.find("skipped") is not None or "[  SKIPPED ]" in output):
            names["no reason was given"].append(program)
    return names


def main(build, *arguments):
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder) / "report.xml"
        command = ["ctest", "--test-dir", build, "--output-on-failure", "--no-tests=error"]
        command += ["--output-junit", report, "--test-output-size-passed", "10000000"]
        status = subprocess.run([*command, *arguments]).returncode
        skipped = skipped_tests(report) if report.exists() else {}
    if skipped:
        print(f"\nTests that could not run: {sum(map(len, skipped.values()))}")
    for reason, names in skipped.items():
        print(f"  {len(names)}, since {reason}:\n    " + "\n    ".join(names))
    avoidable = sum(len(names) for why, names in skipped.items() if not LACKS_HARDWARE.match(why))
    if avoidable and os.environ.get("SONDE_REQUIRE_TESTS") == "1":
        print(f"SONDE_REQUIRE_TESTS is set, so {avoidable} of them count as failures.")
        return status or 1
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
