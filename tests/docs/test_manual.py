"""The manual's samples run, its links lead somewhere, and its reference is current."""

import os
import re
import subprocess
import sys

import pytest

import ecs_audio
from docs import make_reference
from ecs_audio.mixer import audio
from tests.support.manual import PAGES, ROOT, blocks
from tests.support.rig import RATE, but_for_underruns, tone

WITH_SAMPLES = [page for page in PAGES if blocks(page, "python") and page != "tutorial.md"]
TILED_MAP = """<map version="1.10" orientation="orthogonal" width="3" height="2" tilewidth="32" tileheight="32">
<tileset firstgid="1" name="rock" tilewidth="32" tileheight="32" tilecount="1" columns="1"/>
<layer id="1" name="walls" width="3" height="2"><data encoding="csv">1,0,1,0,0,1</data></layer>
<objectgroup id="2" name="sounds"><object id="1" x="48" y="16">
<properties><property name="clip" value="sfx/fire.ogg"/></properties></object></objectgroup>
<objectgroup id="3" name="collision"><object id="2" x="0" y="0" width="96" height="64"/></objectgroup>
</map>"""


def lay_out(page, folder):
    """Writes a file for each that the page's samples name, and returns the samples as one program."""
    code, catalogues = "\n".join(blocks(page, "python")), "\n".join(blocks(page, "toml"))
    for name, suffix in set(re.findall(r"((?:sfx|music)/[\w/]+\.(ogg|wav))", code + catalogues)):
        sound = ecs_audio.encode(tone(440, RATE * (12 if "music" in name else 1)), RATE, suffix)
        for path in (folder / name, folder / "mods/cave" / name):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(sound)
    (folder / "sounds.toml").write_text(catalogues, "utf-8")
    (folder / "maps").mkdir()
    (folder / "maps/cave.tmx").write_text(TILED_MAP)
    return code


@pytest.mark.device
@pytest.mark.parametrize("page", WITH_SAMPLES)
def test_the_samples_run_as_written(page, tmp_path, card):
    """On the default backend. Their asserts state the claims, and any warning would go to stderr."""
    (tmp_path / "sample.py").write_text(lay_out(page, tmp_path), "utf-8")
    env = card.env | {"SDL_VIDEODRIVER": "dummy"}
    result = subprocess.run([sys.executable, "sample.py"], cwd=tmp_path, env=env, capture_output=True, timeout=60)
    assert (result.returncode, but_for_underruns(result.stderr.decode())) == (0, "")
    assert page != "devices.md" or b"playing" in result.stdout


@pytest.mark.parametrize("page", [page for page in WITH_SAMPLES if page != "devices.md"])
def test_the_samples_run_offline(page, tmp_path, monkeypatch, caplog):
    """For machines with no virtual sound card."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setenv("SDL_AUDIODRIVER", "dummy")
    monkeypatch.setattr(audio, "PortAudioBackend", ecs_audio.OfflineBackend)
    module = type(sys)("sample")
    monkeypatch.setitem(sys.modules, "sample", module)
    code = lay_out(page, tmp_path).replace("asyncio.run(main())", "")  # It waits for a sound to end in real time.
    exec(compile(code, page, "exec"), vars(module))
    assert not caplog.records


def test_the_recipes_fixture_serves_two_tests(tmp_path):
    lay_out("recipes.md", tmp_path)
    start, *_, fixture = blocks("recipes.md", "python")
    second_test = "test_again = test_the_fire_is_heard_on_the_right"
    (tmp_path / "test_game.py").write_text("\n".join([start.rpartition("mixer =")[0], fixture, second_test]))
    command = [sys.executable, "-m", "pytest", "-q", "-o", "addopts=", "-p", "no:cacheprovider"]
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    result = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert "2 passed" in result.stdout, result.stdout


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page].read_text("utf-8")):
        target = PAGES[page].parent / (name or page)
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings], name


def test_the_readme_links_every_page_or_the_architecture_does():
    linked = re.findall(r"\]\((?:docs/)?([\w/-]+\.md)", PAGES["README.md"].read_text("utf-8").split("## The manual")[1])
    linked += re.findall(r"\]\((internals/[\w-]+\.md)", PAGES["architecture.md"].read_text("utf-8"))
    assert set(PAGES) - set(linked) == {"README.md"}


def test_the_reference_is_current_and_whole():
    text = make_reference.TARGET.read_text("utf-8")
    assert text == make_reference.reference(), "run python docs/make_reference.py"
    assert sorted(re.findall(r"^### (\w+)", text, re.M)) == sorted(ecs_audio.__all__)


def test_ci_runs_the_readmes_test_command():
    (command,) = [line for block in blocks("README.md", "sh") for line in block.splitlines() if "pytest" in line]
    assert command in (ROOT / ".ci/run").read_text()
