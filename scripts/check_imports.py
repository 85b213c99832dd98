#!/usr/bin/env python3
"""Checks that imports go one way. It fails, and shows the imports at fault, if

- the files and subfolders of any folder import each other in a cycle, or
- an import points up the table of layers in docs/architecture.md.

An import is a `use` or a qualified path, followed through re-exports to the file that defines the
item. A re-export alone is no dependency, and tests may import anything. The check reads text, not
types, so it does not see method calls.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
CRATES = [
    Path("src"),
    Path("kernels/src"),
    Path("kernels/macros/src"),
    Path("simd/src"),
    Path("mpi/src"),
    Path("python/src"),
]
LAYERS = Path("docs/architecture.md")

COMMENT_OR_LITERAL = re.compile(
    r"""//.*|(?s:/\*.*?\*/|\br(#*)".*?"\1|"(?:\\.|[^"\\])*")|'(?:\\.|[^'\\])'"""
)
INLINE_MODULE = re.compile(r"(#\[cfg\(test\)\]\s*)?\bmod \w+ \{")
USE = re.compile(r"\b(pub(?:\([^)]*\))? )?use ([^;]+);")
VISIBILITY = re.compile(r"\bpub\(in [^)]*\)")
QUALIFIED = re.compile(r"(?<![\w:])\w+(?:::\w+)+")

# A path in Rust, such as ("crate", "plan", "Graph").
Segments = tuple[str, ...]


class Module(NamedTuple):
    """What one file says about other files."""

    # The path behind each name that a `use` brings in, and those of its glob imports.
    aliases: dict[str, Segments]
    globs: list[Segments]
    # The paths that its own code depends on.
    paths: set[Segments]
    code: str


class Import(NamedTuple):
    source: Path
    target: Path


def flatten_modules(code: str) -> str:
    """Drops inline test modules, and rewrites paths in other inline modules to start at the file."""
    while found := INLINE_MODULE.search(code):
        end, depth = found.end(), 1
        while depth:
            depth += {"{": 1, "}": -1}.get(code[end], 0)
            end += 1
        body = re.sub(r"(?<!:)\bsuper::", "self::", code[found.end() : end - 1])
        code = code[: found.start()] + ("" if found[1] else body) + code[end:]
    return code


def expand(tree: str) -> Iterator[tuple[str, Segments]]:
    """Each name that a use tree such as `a::{b, c::d as e}` brings in, with its path."""
    prefixes: list[Segments] = [()]
    for text, mark in re.findall(r"([^{},]*)([{},]|$)", tree):
        path, _, alias = text.strip().partition(" as ")
        segments = prefixes[-1] + tuple(filter(None, path.split("::")))
        if mark == "{":
            prefixes.append(segments)
        elif path:
            segments = segments[:-1] if path == "self" else segments
            yield alias or segments[-1], segments
        if mark == "}":
            prefixes.pop()


@cache
def read(file: Path) -> Module:
    code = flatten_modules(COMMENT_OR_LITERAL.sub(" ", (ROOT / file).read_text()))
    module = Module({}, [], set(), USE.sub("", VISIBILITY.sub("pub", code)))
    words = set(re.findall(r"\w+", module.code))
    for visibility, tree in USE.findall(code):
        for name, path in expand(tree):
            if name == "*":
                module.globs.append(path[:-1])
            # An inline module, such as a prelude, may name an item of its own file.
            elif path != ("self", name) and (file.name, path) != (
                "lib.rs",
                ("crate", name),
            ):
                module.aliases[name] = path
            if not visibility or name in words:
                module.paths.add(path)
    module.paths.update(tuple(p.split("::")) for p in QUALIFIED.findall(module.code))
    return module


def folder_of(file: Path) -> Path:
    """Where the submodules of a file are."""
    return file.parent if file.name in ("mod.rs", "lib.rs") else file.with_suffix("")


def file_of(module: Path) -> Path | None:
    candidates = [module / "lib.rs", module / "mod.rs", module.with_suffix(".rs")]
    return next((file for file in candidates if (ROOT / file).is_file()), None)


def resolve(file: Path, path: Segments, follow_globs: bool = True) -> Path:
    """The file that defines what `path` names in `file`. For another crate, it is `file` itself."""
    if not path:
        return file
    first, rest, module = path[0], path[1:], read(file)
    if first == "crate":
        crate = next(crate for crate in CRATES if file.is_relative_to(crate))
        return resolve(crate / "lib.rs", rest)
    if first == "self":
        return resolve(file, rest)
    if first == "super":
        return resolve(file_of(folder_of(file).parent) or file, rest)
    if re.search(rf"\bmod {re.escape(first)};", module.code):
        child = file_of(folder_of(file) / first)
        return resolve(child, rest) if child else file
    if (alias := module.aliases.get(first)) and alias[0] != first:
        return resolve(file, alias + rest, follow_globs)
    definition = rf"\b(?:struct|enum|trait|type|fn|const|static) {re.escape(first)}\b"
    for glob in module.globs if follow_globs else []:
        source = resolve(file, glob, follow_globs=False)
        if re.search(definition, read(source).code):
            return source
    return file


def imports() -> Iterator[Import]:
    for crate in CRATES:
        for found in sorted((ROOT / crate).rglob("*.rs")):
            file = found.relative_to(ROOT)
            if {"tests", "tests.rs", "bin"}.isdisjoint(file.parts):
                # A path ends at a crate's root when it names a re-export from another crate.
                targets = {resolve(file, path) for path in read(file).paths}
                for target in sorted(targets - {file, crate / "lib.rs"}):
                    yield Import(file, target)


def cycles(all_imports: list[Import]) -> Iterator[str]:
    """Each strongly connected set of siblings, where a subfolder counts as one."""
    edges: dict[Path, set[Path]] = defaultdict(set)
    for source, target in all_imports:
        pairs = enumerate(zip(source.parts, target.parts, strict=False), start=1)
        depth = next(depth for depth, (a, b) in pairs if a != b)
        edges[Path(*source.parts[:depth])].add(Path(*target.parts[:depth]))

    def reachable(start: Path) -> set[Path]:
        seen, stack = set[Path](), [start]
        while stack:
            new = edges.get(stack.pop(), set()) - seen
            seen |= new
            stack += new
        return seen

    reach = {node: reachable(node) for node in edges}
    components = {
        frozenset(other for other in reach[node] if node in reach.get(other, ()))
        for node in edges
    }
    for members in sorted(map(sorted, filter(None, components))):
        lines = [f"a cycle of imports in {members[0].parent}:"]
        for member in members:
            names = sorted(other.name for other in edges[member] if other in members)
            lines.append(f"    {member.name} -> {', '.join(names)}")
        yield "\n".join(lines)


def upward(all_imports: list[Import]) -> Iterator[str]:
    """Imports that point up the table, and folders that it leaves out."""
    table = (ROOT / LAYERS).read_text().partition("\n## Layers\n")[2].split("\n## ")[0]
    rows = re.findall(r"^\| (`.*?) \|", table, re.MULTILINE)
    rank = {
        Path(name): number
        for number, row in enumerate(rows)
        for name in re.findall(r"`(.*?)`", row)
    }
    for crate in CRATES:
        for found in sorted((ROOT / crate).glob("*/mod.rs")):
            if (folder := found.parent.relative_to(ROOT)) not in rank:
                yield f"{folder} is not among the layers in {LAYERS}"

    def layer(file: Path) -> int | None:
        return next((rank[p] for p in (file, *file.parents) if p in rank), None)

    for source, target in all_imports:
        own, other = layer(source), layer(target)
        if own is not None and other is not None and other < own:
            yield f"{source} imports {target}, from a layer above it"


def main() -> None:
    all_imports = list(imports())
    if not all_imports:
        sys.exit("found no imports to check")
    if faults := [*cycles(all_imports), *upward(all_imports)]:
        sys.exit("\n".join(faults))
    print(f"{len(all_imports)} imports between files all go one way")


if __name__ == "__main__":
    main()
