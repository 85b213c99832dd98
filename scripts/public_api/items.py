"""Finds all that users can name or rely on in rustdoc's JSON."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from .syntax import Json, Syntax, enclosed, variant

# The automatic traits that stable Rust can name.
AUTO_TRAITS = {"Send", "Sync", "Unpin", "UnwindSafe", "RefUnwindSafe"}
# What `derive` implements beside the trait that it is asked for.
DERIVED_MARKERS = {"StructuralPartialEq", "TrivialClone"}


class Entry(NamedTuple):
    """One line of the listing, and the heading that it stands under."""

    heading: str
    line: str


def is_hidden(item: Json) -> bool:
    return {"other": "#[doc(hidden)]"} in item["attrs"]


def attributes(item: Json) -> str:
    return "#[non_exhaustive] " * ("non_exhaustive" in item["attrs"])


class Crate:
    def __init__(self, crate: Json) -> None:
        self.index: Json = crate["index"]
        self.paths: Json = crate["paths"]
        self.exports = list(self.walk(self.item(crate["root"]), ""))
        # An item goes by the shortest of its paths.
        by_length = sorted(self.exports, key=lambda export: -len(export[0]))
        self.names = {id_: path for path, id_ in by_length if self.is_ours(id_)}
        self.syntax = Syntax(crate, self.names)

    def item(self, id_: int) -> Json:
        item: Json = self.index[str(id_)]
        return item

    def is_ours(self, id_: int) -> bool:
        return bool(self.index.get(str(id_), {}).get("crate_id") == 0)

    def visible(self, ids: list[int | None]) -> list[Json]:
        items = (self.item(id_) for id_ in ids if id_ is not None)
        return [item for item in items if not is_hidden(item)]

    def walk(self, module: Json, prefix: str) -> Iterator[tuple[str, int]]:
        """Each path that leads from a module to an item."""
        for item in self.visible(module["inner"]["module"]["items"]):
            use = item["inner"].get("use")
            name, id_ = (use["name"], use["id"]) if use else (item["name"], item["id"])
            target = self.item(id_) if self.is_ours(id_) else None
            if use and use["is_glob"]:
                yield from self.walk(self.item(id_), prefix)
            elif target and "module" in target["inner"]:
                yield from self.walk(target, f"{prefix}{name}::")
            elif not (target and is_hidden(target)):
                yield prefix + name, id_

    def entries(self) -> Iterator[Entry]:
        for path, id_ in self.exports:
            if not self.is_ours(id_):
                owner, *rest = self.paths[str(id_)]["path"]
                yield Entry("re-exports", f"{path} = {'::'.join([owner, *rest[-1:]])}")
            elif self.names[id_] != path:
                yield Entry("re-exports", f"{path} = {self.names[id_]}")
            else:
                yield from self.declaration(path, self.item(id_))
        for item in self.index.values():
            if "impl" in item["inner"] and item["crate_id"] == 0:
                yield from self.implementation(item)

    def declaration(self, name: str, item: Json) -> Iterator[Entry]:
        kind, inner = variant(item["inner"])
        if kind not in ("struct", "enum", "trait"):
            yield Entry("items", self.member(name, item))
            return
        generics = inner["generics"]
        heading = (
            f"{attributes(item)}{'unsafe ' * inner.get('is_unsafe', False)}{kind} {name}"
            f"{self.syntax.parameters(generics)}{self.syntax.bounds(inner.get('bounds', []))}"
            f"{self.syntax.where(generics)}"
        )
        if kind == "struct":
            yield Entry("items", heading + self.fields(inner["kind"]))
            return
        yield Entry("items", heading + " (dyn)" * inner.get("is_dyn_compatible", False))
        for member in self.visible(inner["variants" if kind == "enum" else "items"]):
            has_body = member["inner"].get("function", {}).get("has_body", False)
            line = self.member(member["name"], member) + " { .. }" * has_body
            yield Entry(f"{kind} {name}", line)

    def fields(self, shape: Json | str) -> str:
        kind, inner = variant(shape)
        if inner is None:
            return ""
        ids = inner if kind == "tuple" else inner["fields"]
        fields = [
            f"{field['name']}: {self.syntax.type(field['inner']['struct_field'])}"
            for field in self.visible(ids)
        ]
        is_partial = None in ids if kind == "tuple" else inner["has_stripped_fields"]
        return enclosed(" { ", fields + [".."] * is_partial, " }")

    def member(self, name: str, item: Json) -> str:
        syntax = self.syntax
        match variant(item["inner"]):
            case "function", function:
                return syntax.function(name, function)
            case "variant", case:
                return f"{attributes(item)}{name}{self.fields(case['kind'])}"
            case "constant" | "assoc_const", constant:
                return f"const {name}: {syntax.type(constant['type'])}"
            case "type_alias" | "assoc_type", alias:
                value = f" = {syntax.type(alias['type'])}" if alias["type"] else ""
                bounds = syntax.bounds(alias.get("bounds", []))
                parameters = syntax.parameters(alias["generics"])
                return f"type {name}{parameters}{bounds}{value}"
        raise ValueError(f"unknown kind of item: {name}")

    def implementation(self, item: Json) -> Iterator[Entry]:
        """A hidden impl of a trait still applies, so only hidden methods are left out."""
        impl, syntax = item["inner"]["impl"], self.syntax
        owner = syntax.type(impl["for"])
        trait = syntax.path(impl["trait"]) if impl["trait"] else ""
        if impl["blanket_impl"] or "private::" in owner + trait:
            return
        start = f"impl{syntax.parameters(impl['generics'])}"
        where = syntax.where(impl["generics"])
        members = self.visible(impl["items"])
        if not trait:
            for member in [] if is_hidden(item) else members:
                line = self.member(member["name"], member)
                yield Entry(f"{start} {owner}{where}", line)
        elif impl["is_synthetic"]:
            if trait in AUTO_TRAITS:
                yield Entry(f"impl {'!' * impl['is_negative']}{trait}", owner + where)
        elif trait not in DERIVED_MARKERS:
            types = [m for m in members if "assoc_type" in m["inner"]]
            body = enclosed(" { ", (self.member(t["name"], t) for t in types), " }")
            heading = f"{'unsafe ' * impl['is_unsafe']}{start} {trait}{where}{body}"
            own = rf"(?<![\w:]){re.escape(owner)}(?!\w)"
            is_generic = "generic" in impl["for"]
            yield Entry(heading if is_generic else re.sub(own, "Self", heading), owner)
