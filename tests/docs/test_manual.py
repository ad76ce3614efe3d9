"""The manual's samples run, its links lead somewhere, and its reference is current."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import ecs_audio
from docs import make_reference
from ecs_audio.mixer import audio
from tests.support.rig import RATE, tone

ROOT = Path(__file__).parents[2]
PAGES = {path.name: path for path in [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]}


def blocks(page, language):
    return re.findall(rf"^```{language}\b.*?\n(.*?)^```", PAGES[page].read_text("utf-8"), re.S | re.M)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python") and page != "devices.md"])
def test_the_samples_run(page, tmp_path, monkeypatch, caplog):
    """In order and in one namespace, with a sound for each file that they name. Their asserts state the claims."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(audio, "PortAudioBackend", ecs_audio.OfflineBackend)
    code, catalogues = "\n".join(blocks(page, "python")), "\n".join(blocks(page, "toml"))
    for name, suffix in re.findall(r"((?:sfx|music)/[\w/]+\.(ogg|wav))", code + catalogues):
        for path in (tmp_path / name, tmp_path / "mods/cave" / name):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(ecs_audio.encode(tone(440, RATE * (12 if "music" in name else 1)), RATE, suffix))
    (tmp_path / "sounds.toml").write_text(catalogues)
    module = type(sys)("sample")
    monkeypatch.setitem(sys.modules, "sample", module)
    exec(compile(code, page, "exec"), vars(module))
    assert not caplog.records


@pytest.mark.device
def test_the_device_samples_run(card):
    code = "\n".join(blocks("devices.md", "python"))
    result = subprocess.run([sys.executable, "-c", code], env=card.env, capture_output=True, text=True, timeout=60)
    assert result.returncode == 0 and "playing" in result.stdout, result.stderr


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page].read_text("utf-8")):
        target = PAGES[page].parent / (name or page)
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings], name


def test_the_readme_links_every_page():
    linked = re.findall(r"\]\((?:docs/)?([\w-]+\.md)", PAGES["README.md"].read_text("utf-8").split("## The manual")[1])
    assert set(PAGES) - set(linked) == {"README.md"}


def test_the_reference_is_current_and_whole():
    text = make_reference.TARGET.read_text("utf-8")
    assert text == make_reference.reference(), "run python docs/make_reference.py"
    assert sorted(re.findall(r"^### (\w+)", text, re.M)) == sorted(ecs_audio.__all__)


def test_ci_runs_the_readmes_test_command():
    (command,) = [line for block in blocks("README.md", "sh") for line in block.splitlines() if "pytest" in line]
    assert command in (ROOT / ".ci/run").read_text()
