"""Finds the public functions whose pages neither show an example nor link to one."""

import re
from collections.abc import Iterator

from .items import Crate
from .syntax import Json, variant

CODE_BLOCK = re.compile(r"^ *```(.*?)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)


def shows(page: Json, name: str) -> bool:
    """Whether the page has a doctest that runs and uses this name.

    That of an unsafe function may need another library's handle, and then is only compiled.
    """
    is_unsafe = (
        page.get("inner", {}).get("function", {}).get("header", {}).get("is_unsafe")
    )
    kinds = ("", "rust", "no_run") if is_unsafe else ("", "rust")
    return any(
        info in kinds and re.search(rf"\b{name}\b", code)
        for info, code in CODE_BLOCK.findall(page.get("docs") or "")
    )


def functions(crate: Crate) -> Iterator[tuple[str, Json]]:
    """The free functions, inherent methods and methods of traits, each with its path."""
    for id_, path in crate.names.items():
        item = crate.item(id_)
        kind, inner = variant(item["inner"])
        if kind == "function":
            yield path, item
        members = list(inner["items"]) if kind == "trait" else []
        for block in crate.visible(
            inner["impls"] if kind in ("struct", "enum") else []
        ):
            if block["inner"]["impl"]["trait"] is None:
                members += block["inner"]["impl"]["items"]
        for member in crate.visible(members):
            if "function" in member["inner"]:
                yield f"{path}::{member['name']}", member


def without_examples(crate: Crate) -> Iterator[str]:
    found = list(functions(crate))
    if not found:
        raise ValueError("rustdoc's JSON lists no public function")
    for path, item in found:
        linked = (crate.index.get(str(id_), {}) for id_ in item["links"].values())
        if not any(shows(page, item["name"]) for page in (item, *linked)):
            yield path
