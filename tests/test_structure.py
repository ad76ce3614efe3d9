"""Rules of the source that import-linter and ruff do not check."""

import ast
import collections
import graphlib
from pathlib import Path

import pytest

import ecs_audio
import ecs_audio_backends

FILES = {
    ".".join(path.relative_to(package.parent).with_suffix("").parts): ast.parse(path.read_text("utf-8"))
    for package in (Path(ecs_audio.__file__).parent, Path(ecs_audio_backends.__file__).parent)
    for path in package.rglob("*.py")
}


def imported_by(module, files):
    """With imports inside functions, and those that only a type checker follows. A package means its `__init__`."""
    for node in ast.walk(files[module]):
        if isinstance(node, ast.Import):
            yield from (file_of(alias.name, files) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = module.split(".")[: -node.level] if node.level else []
            base = ".".join([*package, *filter(None, [node.module])])
            yield from (file_of(f"{base}.{alias.name}", files) or file_of(base, files) for alias in node.names)


def file_of(name, files):
    return next((module for module in (name, f"{name}.__init__") if module in files), None)


def import_order(files):
    graph = {module: set(imported_by(module, files)) - {None} for module in files}
    return list(graphlib.TopologicalSorter(graph).static_order())


def test_no_import_forms_a_circle():
    assert len(import_order(FILES)) == len(FILES) > 100


@pytest.mark.parametrize("way_back", ["from p import Name", "from . import Name", "import p", "def f(): import p"])
def test_a_circle_through_a_package_would_be_found(way_back):
    with pytest.raises(graphlib.CycleError):
        import_order({"p.__init__": ast.parse("from p.part import f"), "p.part": ast.parse(way_back)})


def test_our_own_code_is_imported_only_at_the_top_of_a_module():
    lazy = [
        (module, node.lineno)
        for module, tree in FILES.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Import | ast.ImportFrom) and node not in tree.body
        if ast.unparse(node).split()[1].startswith((".", "ecs_audio"))
    ]
    assert lazy == []


def test_each_class_says_what_it_is_for():
    classes = [(module, node) for module in FILES for node in ast.walk(FILES[module]) if isinstance(node, ast.ClassDef)]
    assert classes and [f"{module}.{node.name}" for module, node in classes if not ast.get_docstring(node)] == []


def test_only_the_components_touch_a_sounds_private_fields():
    private = {"_playback"}
    ours = [module for module in FILES if not module.startswith("ecs_audio.clips")]  # They know no Sound.
    users = {module for module in ours for node in ast.walk(FILES[module]) if getattr(node, "attr", None) in private}
    assert users == {
        f"ecs_audio.world.{name}" for name in ("components", "sound_fields", "sound_storage", "subclasses")
    }


def test_no_two_classes_share_a_name():
    names = [node.name for tree in FILES.values() for node in tree.body if isinstance(node, ast.ClassDef)]
    assert [name for name, count in collections.Counter(names).items() if count > 1] == []


def test_no_annotation_has_a_quoted_name_inside_a_builtin():
    """Python 3.10 leaves it a string. A row would then have another layout there, and the library be refused."""
    inside = [
        (module, part.value)
        for module in FILES
        for node in ast.walk(FILES[module])
        if isinstance(node, ast.ClassDef)
        for field in node.body
        if isinstance(field, ast.AnnAssign) and ast.unparse(field.annotation).startswith(("list[", "dict[", "tuple["))
        for part in ast.walk(field.annotation)
        if isinstance(part, ast.Constant) and isinstance(part.value, str)
    ]
    assert inside == []
