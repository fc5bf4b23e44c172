"""Fails if the modules of a crate import each other in a circle.

A module may use what its own parents define. Re-exports are followed to the module that defines
the name, and test modules are left out.
"""

import re
import sys
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

# A path below the crate's root, such as ("jobs", "claim", "Lease").
ItemPath = tuple[str, ...]

USE = re.compile(r"^(pub(?:\(\w+\))? )?use ([^;]+);", re.MULTILINE)
INLINE_PATH = re.compile(r"\bcrate(?:::\w+)+")
BRACES = re.compile(r"([\w:]+)::\{([^{}]*)\}")


def leaves(tree: str) -> list[str]:
    """Flattens `a::{b, c::{d}}` into `a::b` and `a::c::d`."""

    def spread(match: re.Match[str]) -> str:
        names = [name.strip() for name in match[2].split(",") if name.strip()]
        return ",".join(f"{match[1]}::{name}" for name in names)

    while BRACES.search(tree):
        tree = BRACES.sub(spread, tree)
    return [leaf.split(" as ")[0].strip() for leaf in tree.split(",")]


class Crate:
    def __init__(self, folder: Path) -> None:
        self.sources: dict[ItemPath, str] = {}
        for file in sorted((folder / "src").rglob("*.rs")):
            module = file.relative_to(folder / "src").with_suffix("").parts
            if "tests" not in module and "bin" not in module:
                source = file.read_text().split("#[cfg(test)]\nmod tests {")[0]
                self.sources[() if module in [("lib",), ("main",)] else module] = source

    def absolute(self, module: ItemPath, path: str) -> ItemPath | None:
        """None stands for another crate's item."""
        first, *rest = [part for part in path.split("::") if part != "self"]
        if first == "crate":
            return tuple(rest)
        if first == "super":
            return self.absolute(module[:-1], "::".join(rest)) or (*module[:-1], *rest)
        return (*module, first, *rest) if (*module, first) in self.sources else None

    def imports(self, module: ItemPath) -> Iterator[ItemPath]:
        source = self.sources[module]
        paths = [leaf for _, tree in USE.findall(source) for leaf in leaves(tree)]
        for path in paths + INLINE_PATH.findall(USE.sub("", source)):
            if item := self.absolute(module, path):
                yield item

    def definer(self, item: ItemPath) -> ItemPath:
        module = item
        while module not in self.sources:
            module = module[:-1]
        if module == item:
            return module
        name = item[len(module)]
        for imported in self.imports(module):
            is_from_a_child = imported[: len(module)] == module and len(imported) > len(module) + 1
            if is_from_a_child and imported[-1] == name:
                return self.definer(imported)
        return module

    def graph(self) -> dict[ItemPath, set[ItemPath]]:
        graph = {}
        for module in self.sources:
            used = {self.definer(item) for item in self.imports(module)}
            graph[module] = {other for other in used if other != module[: len(other)]}
        return graph


def main() -> int:
    circles = 0
    for folder in map(Path, sys.argv[1:]):
        graph = Crate(folder).graph()
        while True:
            try:
                TopologicalSorter(graph).prepare()
                break
            except CycleError as error:
                circle: list[ItemPath] = error.args[1][::-1]
                print(f"{folder}:", " -> ".join("::".join(module) for module in circle))
                graph[circle[0]].remove(circle[1])
                circles += 1
    return 1 if circles else 0


if __name__ == "__main__":
    sys.exit(main())
