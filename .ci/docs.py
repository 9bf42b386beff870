"""Runs the manual: each page's `sh` blocks, in order, in a temporary directory per page.

A block whose first line is a comment that names a file is written to that file. A command that should not succeed ends
with `# exits N`. `cargo` commands are left to the rest of CI. Every relative link must lead to a file.

Usage, from the repository root: python3 .ci/docs.py PATH_TO_BLENDCHECK
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path.cwd()
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"(?:#|/\*) (\S+\.\w+)\b")
LINK = re.compile(r"\]\((?!https?:|#)([^)#]+)")


def run_command(command: str, directory: Path) -> None:
    status_match = re.search(r"# exits (\d)$", command)
    result = subprocess.run(["bash", "-c", command], cwd=directory, capture_output=True, text=True, check=False)
    expected_status = int(status_match[1]) if status_match else 0
    if result.returncode != expected_status:
        sys.exit(
            f"{command}\n{result.stdout}{result.stderr}expected exit status {expected_status}, found {result.returncode}"
        )


def check_page(page: Path, directory: Path) -> int:
    """Checks the links of `page`, runs its commands in `directory`, and returns the number of commands."""
    text = page.read_text()
    if missing := [link for link in LINK.findall(text) if not (page.parent / link).exists()]:
        sys.exit(f"{page}: link targets do not exist: {missing}")
    for name in ("docs", "examples", "include"):
        (directory / name).symlink_to(ROOT / name)
    command_count = 0
    for language, body in BLOCK.findall(text):
        if language == "sh":
            for command in body.replace("\\\n", " ").splitlines():
                if command and not command.startswith("cargo "):
                    run_command(command, directory)
                    command_count += 1
        elif name_match := FILE_NAME.match(body):
            (directory / name_match[1]).write_text(body)
    return command_count


def main() -> None:
    os.environ["PATH"] = f"{Path(sys.argv[1]).resolve().parent}{os.pathsep}{os.environ['PATH']}"
    for page in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]):
        with tempfile.TemporaryDirectory() as directory:
            print(f"{page.relative_to(ROOT)}: {check_page(page, Path(directory))} commands", flush=True)


if __name__ == "__main__":
    main()
