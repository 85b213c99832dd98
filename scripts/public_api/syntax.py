"""Turns the types and signatures in rustdoc's JSON back into Rust."""

from collections.abc import Iterable
from typing import Any

Json = dict[str, Any]


def variant(value: Json | str) -> tuple[str, Any]:
    """The name and the content of a Rust enum, as serde writes it."""
    return (value, None) if isinstance(value, str) else next(iter(value.items()))


def enclosed(before: str, parts: Iterable[str], after: str = "") -> str:
    """A list with commas, or nothing at all if it is empty."""
    text = ", ".join(parts)
    return text and before + text + after


class Syntax:
    """Names another crate's item with that crate, and one that users cannot name with `private`."""

    def __init__(self, crate: Json, public: dict[int, str]) -> None:
        self.paths: Json = crate["paths"]
        self.public = public

    def name(self, path: Json) -> str:
        if path["id"] in self.public:
            return self.public[path["id"]]
        known = self.paths.get(str(path["id"]))
        if known is None or known["crate_id"] == 0:
            return "private::" + str(path["path"].split("::")[-1])
        owner, *_, name = known["path"]
        if owner not in ("core", "alloc", "std"):
            return f"{owner}::{name}"
        return f"std::{name}" if name in self.public.values() else str(name)

    def path(self, path: Json) -> str:
        return self.name(path) + self.arguments(path["args"])

    def arguments(self, arguments: Json | None) -> str:
        if arguments is None:
            return ""
        kind, inner = variant(arguments)
        if kind == "parenthesized":
            inputs = ", ".join(map(self.type, inner["inputs"]))
            return f"({inputs}){self.output(inner)}"
        parts = [
            *map(self.term, inner["args"]),
            *map(self.constraint, inner["constraints"]),
        ]
        return enclosed("<", parts, ">")

    def term(self, term: Json) -> str:
        kind, inner = variant(term)
        if kind == "type":
            return self.type(inner)
        return str(inner if kind == "lifetime" else inner["expr"])

    def constraint(self, constraint: Json) -> str:
        kind, inner = variant(constraint["binding"])
        if kind == "equality":
            return f"{constraint['name']} = {self.term(inner)}"
        return f"{constraint['name']}{self.bounds(inner)}"

    def output(self, signature: Json) -> str:
        output = signature["output"]
        return f" -> {self.type(output)}" if output else ""

    def type(self, type_: Json) -> str:
        match variant(type_):
            case "generic" | "primitive", name:
                return str(name)
            case "resolved_path", path:
                return self.path(path)
            case "tuple", parts:
                comma = "," * (len(parts) == 1)
                return f"({', '.join(map(self.type, parts))}{comma})"
            case "slice", element:
                return f"[{self.type(element)}]"
            case "array", array:
                return f"[{self.type(array['type'])}; {array['len']}]"
            case "borrowed_ref", to:
                lifetime = f"{to['lifetime']} " if to["lifetime"] else ""
                return f"&{lifetime}{'mut ' * to['is_mutable']}{self.type(to['type'])}"
            case "raw_pointer", to:
                access = "mut" if to["is_mutable"] else "const"
                return f"*{access} {self.type(to['type'])}"
            case "impl_trait", bounds:
                return "impl " + " + ".join(map(self.bound, bounds))
            case "dyn_trait", of:
                traits = [self.path(each["trait"]) for each in of["traits"]]
                return "dyn " + " + ".join(filter(None, [*traits, of["lifetime"]]))
            case "function_pointer", pointer:
                inputs = ", ".join(self.type(t) for _, t in pointer["sig"]["inputs"])
                header = self.qualifiers(pointer["header"])
                return f"{header}fn({inputs}){self.output(pointer['sig'])}"
            case "qualified_path", path:
                owner = self.type(path["self_type"])
                if path["trait"] and path["trait"]["path"]:
                    owner = f"<{owner} as {self.path(path['trait'])}>"
                return f"{owner}::{path['name']}{self.arguments(path['args'])}"
        raise ValueError(f"unknown kind of type: {type_}")

    def bound(self, bound: Json) -> str:
        kind, inner = variant(bound)
        if kind == "outlives":
            return str(inner)
        if kind == "use":
            return f"use<{', '.join(variant(each)[1] for each in inner)}>"
        binder = enclosed("for<", map(self.parameter, inner["generic_params"]), "> ")
        maybe = "?" if inner["modifier"] == "maybe" else ""
        return binder + maybe + self.path(inner["trait"])

    def bounds(self, bounds: list[Json]) -> str:
        return ": " + " + ".join(map(self.bound, bounds)) if bounds else ""

    def parameter(self, parameter: Json) -> str:
        name, (kind, inner) = parameter["name"], variant(parameter["kind"])
        if kind == "lifetime":
            return f"{name}{self.bounds([{'outlives': o} for o in inner['outlives']])}"
        if kind == "const":
            return f"const {name}: {self.type(inner['type'])}"
        default = f" = {self.type(inner['default'])}" if inner["default"] else ""
        return f"{name}{self.bounds(inner['bounds'])}{default}"

    def parameters(self, generics: Json) -> str:
        """Those that are written out, which an `impl Trait` is not."""
        written = (
            parameter
            for parameter in generics["params"]
            if not variant(parameter["kind"])[1].get("is_synthetic")
        )
        return enclosed("<", map(self.parameter, written), ">")

    def predicate(self, predicate: Json) -> str:
        kind, inner = variant(predicate)
        if kind == "lifetime_predicate":
            return f"{inner['lifetime']}: {' + '.join(inner['outlives'])}"
        return self.type(inner["type"]) + self.bounds(inner["bounds"])

    def where(self, generics: Json) -> str:
        return enclosed(" where ", map(self.predicate, generics["where_predicates"]))

    def qualifiers(self, header: Json) -> str:
        words = [word for word in ("const", "async", "unsafe") if header[f"is_{word}"]]
        if header["abi"] != "Rust":
            words.append(f'extern "{variant(header["abi"])[0]}"')
        return "".join(f"{word} " for word in words)

    def input(self, name: str, type_: Json) -> str:
        text = self.type(type_)
        if name == "self" and text.endswith("Self"):
            return text.removesuffix("Self") + "self"
        return f"{name}: {text}"

    def function(self, name: str, function: Json) -> str:
        generics, signature = function["generics"], function["sig"]
        inputs = ", ".join(self.input(*each) for each in signature["inputs"])
        return (
            f"{self.qualifiers(function['header'])}fn {name}{self.parameters(generics)}"
            f"({inputs}){self.output(signature)}{self.where(generics)}"
        )
