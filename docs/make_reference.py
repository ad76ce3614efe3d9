"""Writes reference.md from the docstrings of the public names: `python docs/make_reference.py`."""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterator
from enum import Enum
from pathlib import Path

import ecs_audio

TARGET = Path(__file__).with_name("reference.md")
TOPICS = {
    "Worlds": ("ecs_audio.world",),
    "The mixer": ("ecs_audio.mixer", "ecs_audio.effects", "ecs_audio.options", "ecs_audio.timing"),
    "Clips and files": ("ecs_audio.clips", "ecs_audio.names"),
    "Backends and devices": ("ecs_audio_backends",),
    "Errors": ("ecs_audio.errors",),
}
# The others are handed out by the mixer, so their constructors are private.
CONSTRUCTED = {"Audio", "AudioProcessor", "Catalogue", "PortAudioBackend", "Sound", "Sounds"}


def signature(function: ast.FunctionDef) -> str:
    for argument in ast.walk(function.args):
        if isinstance(argument, ast.arg):
            argument.annotation = None
    arguments = re.sub(r"^(self|cls)(, /)?(, )?", "", ast.unparse(function.args))
    returns = ast.unparse(function.returns).strip("'") if function.returns else "None"
    return f"({arguments})" + ("" if returns == "None" else f" -> {returns}")


def item(title: str, text: str | None) -> str:
    return f"- `{title}`" + (f": {' '.join(text.split())}" if text else "")


def members(definition: ast.ClassDef) -> Iterator[str]:
    for node, following in zip(definition.body, [*definition.body[1:], None], strict=True):
        if isinstance(node, ast.AnnAssign) and not (name := ast.unparse(node.target)).startswith("_"):
            default = "" if node.value is None or isinstance(node.value, ast.Call) else f" = {ast.unparse(node.value)}"
            yield item(name + default, ast.literal_eval(following.value) if isinstance(following, ast.Expr) else None)
        elif isinstance(node, ast.FunctionDef) and not node.name.startswith("_") and ast.get_docstring(node):
            is_property = "property" in map(ast.unparse, node.decorator_list)
            yield item(node.name + ("" if is_property else signature(node)), ast.get_docstring(node))


def section(name: str) -> str:
    thing = getattr(ecs_audio, name)
    definition = ast.parse(textwrap.dedent(inspect.getsource(thing))).body[0]
    assert isinstance(definition, ast.FunctionDef | ast.ClassDef) and ast.get_docstring(definition), name
    parts, listed = [f"### {name}"], []
    if isinstance(definition, ast.FunctionDef):
        parts.append(f"`{name}{signature(definition)}`")
    else:
        constructors = [
            node for node in definition.body if isinstance(node, ast.FunctionDef) and node.name == "__init__"
        ]
        parts += [f"`{name}{signature(node)}`" for node in constructors if name in CONSTRUCTED]
        listed = [", ".join(f"`{token}`" for token in thing)] if issubclass(thing, Enum) else list(members(definition))
    return "\n\n".join(filter(None, [*parts, ast.get_docstring(definition), "\n".join(listed)]))


def reference() -> str:
    parts = [
        "# API reference",
        "Everything is imported from `ecs_audio`. `make_reference.py` writes this page from the docstrings.",
    ]
    for topic, modules in TOPICS.items():
        names = [name for name in ecs_audio.__all__ if getattr(ecs_audio, name).__module__.startswith(modules)]
        parts += [f"## {topic}", *map(section, sorted(names, key=str.lower))]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    TARGET.write_text(reference(), "utf-8")
