"""Compares the public API with its snapshot, and checks that every function has an example.

Run it in the repository's root:

python3 -m scripts.public_api           fails, and shows the difference, if there is one
python3 -m scripts.public_api --update  rewrites the snapshot
"""

import argparse
import difflib
import json
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from .examples import without_examples
from .items import Crate, Entry

SNAPSHOT = Path("tests/public_api.txt")
# The version of rustdoc's JSON that this reads, which is that of Rust 1.95.
FORMAT = 57
# JSON is unstable, and cargo would build some dependencies again if it saw the variable.
# It would too for each set of features, so it is given all, and this takes them away.
RUSTDOC = """#!/usr/bin/env bash
RUSTC_BOOTSTRAP=1 exec rustdoc "${@/#feature=/unused=}"
"""


def crate_with(features: list[str], target: Path) -> Crate:
    """The crate as rustdoc sees it with just these features."""
    output = target / "doc/usm_ndarray.json"
    output.unlink(missing_ok=True)
    with tempfile.TemporaryDirectory(dir=target) as folder:
        rustdoc = Path(folder, "rustdoc")
        rustdoc.write_text(RUSTDOC)
        rustdoc.chmod(0o755)
        cargo = [
            "cargo",
            "rustdoc",
            "--quiet",
            "--package=usm-ndarray",
            "--lib",
            "--all-features",
        ]
        flags = [
            "-Zunstable-options",
            "--output-format=json",
            "--document-hidden-items",
            *(f'--cfg=feature="{name}"' for name in features),
        ]
        subprocess.run(
            [*cargo, "--", "-Dwarnings", *flags],
            env={**os.environ, "RUSTDOC": str(rustdoc)},
            check=True,
        )
    crate = json.loads(output.read_text())
    if crate["format_version"] != FORMAT:
        version = crate["format_version"]
        print(f"warning: rustdoc wrote format {version}, not {FORMAT}", file=sys.stderr)
    return Crate(crate)


def read_api() -> tuple[list[Entry], Crate]:
    """Each entry with the features that it needs, and the crate with all features."""
    command = ["cargo", "metadata", "--no-deps", "--format-version=1"]
    metadata = json.loads(subprocess.check_output(command))
    package = next(p for p in metadata["packages"] if p["name"] == "usm-ndarray")
    features, target = package["features"], Path(metadata["target_directory"])
    target.mkdir(exist_ok=True)
    default = features.pop("default")
    entries = [
        Entry("features", name + " (default)" * (name in default)) for name in features
    ]

    always = set(crate_with([], target).entries())
    alone = {
        name: set(crate_with([name], target).entries()) for name in sorted(features)
    }
    crate = crate_with(list(features), target)
    return [*entries, *by_feature(always, alone, set(crate.entries()))], crate


def by_feature(
    always: set[Entry], alone: dict[str, set[Entry]], together: set[Entry]
) -> Iterator[Entry]:
    """Marks what differs between a build with no features and one with all."""
    yield from always & together
    for entry in always - together:
        yield Entry(f"[lost to some feature] {entry.heading}", entry.line)
    for entry in together - always:
        needs = " or ".join(name for name, entries in alone.items() if entry in entries)
        yield Entry(f"[{needs or 'several features'}] {entry.heading}", entry.line)


def listing(entries: list[Entry]) -> Iterator[str]:
    """Much is implemented alike for many types, and is listed once for all of them."""
    methods, traits = defaultdict(set), defaultdict(set)
    for heading, line in entries:
        if "fn " in line and heading != "items":
            methods[line].add(heading)
        else:
            traits[heading].add(line)
    blocks = defaultdict(set)
    for line, headings in methods.items():
        blocks[tuple(sorted(headings))].add(line)
    alike = defaultdict(set)
    for heading, lines in traits.items():
        alike[frozenset(lines)].add(heading)
    for shared, headings in alike.items():
        blocks[tuple(sorted(headings))] |= shared

    yield "# The public API. `python3 -m scripts.public_api --update` writes this file.\n"
    yield "# Under a trait stand the types that implement it, and under a type its methods.\n"
    for block, lines in sorted(blocks.items()):
        yield "\n"
        yield from (f"{heading}\n" for heading in block)
        yield from (f"    {line}\n" for line in sorted(lines))


def main() -> None:
    parser = argparse.ArgumentParser(description="Checks the public API.")
    parser.add_argument("--update", action="store_true", help="rewrite the snapshot")
    is_update = parser.parse_args().update
    entries, crate = read_api()
    now, failures = list(listing(entries)), []
    if is_update:
        SNAPSHOT.write_text("".join(now))
    before = SNAPSHOT.read_text().splitlines(keepends=True)
    if before != now:
        sys.stdout.writelines(difflib.unified_diff(before, now, str(SNAPSHOT), "now"))
        failures.append(
            "The public API has changed. If that is meant, and breaks no user, "
            "run `python3 -m scripts.public_api --update`."
        )
    if bare := sorted(without_examples(crate)):
        failures.append("These have no example that uses them, and link to none:")
        failures += (f"    {path}" for path in bare)
    if failures:
        sys.exit("\n".join(failures))


main()
