"""An owner plays only what lies under its root."""

import io
import os
import random
import zipfile

import numpy as np
import pytest

from ecs_audio import Cue, CueError, encode
from tests.support.rig import RATE

NAMES = "a", "b", "c", "d.wav", "e.wav"


def link(path, target):
    try:
        path.symlink_to(target, target_is_directory=(path.parent / target).is_dir())
    except OSError:
        if os.name != "nt":
            raise
    if not path.is_symlink():
        pytest.skip("Windows makes symbolic links only in its developer mode, and Wine makes none")


def write(path, level, frames=100):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encode(np.full(frames, level), RATE))


def hear(rig, owner, path):
    """The level of the file that a cue plays. 0 if it plays none, and None if it is refused."""
    try:
        handle = owner.apply(Cue.play(path, loop=True))
    except CueError:
        return None
    level = float(rig.settled()[0]) if handle else 0
    owner.stop_all()
    return level


@pytest.fixture
def mod(tmp_path):
    write(tmp_path / "mod/sfx/hum.wav", 0.5)
    write(tmp_path / "secret.wav", 0.25)
    return tmp_path / "mod"


@pytest.mark.parametrize(
    "path", ["../secret.wav", "..\\secret.wav", "{root}/secret.wav", "sfx/../../secret.wav", "a\0b", "sfx/hum.wav\0"]
)
def test_a_path_that_leaves_the_root_is_refused(make_rig, mod, path):
    rig, path = make_rig(), path.format(root=mod.parent)
    owner = rig.mixer.owner("mod", root=mod)
    with pytest.raises(ValueError, match="root of the owner 'mod'"):
        owner.play(path)
    assert hear(rig, owner, path) is None and rig.mixer.sounding() == 0 and len(rig.mixer.clips()) == 4


@pytest.mark.parametrize(
    "path",
    ["out.wav", "up/secret.wav", "up/absent.wav", "loop/../out.wav", "absent/../loop/../out.wav", "via.wav", "loop"],
)
def test_no_link_leads_out(make_rig, mod, path):
    targets = {"out.wav": "../secret.wav", "up": "..", "loop": "loop", "via.wav": "loop/../out.wav"}
    for name, target in targets.items():
        link(mod / name, os.path.join(*target.split("/")))  # noqa: PTH118
    rig = make_rig(root=mod, catalogue={"id": {"path": path}})
    owner = rig.mixer.owner("mod")
    assert hear(rig, owner, path) is None and hear(rig, owner, "id") is None and len(rig.mixer.clips()) == 4


def test_a_very_long_chain_of_links_does_not_lead_out(make_rig, mod):
    for index in range(1200):
        link(mod / str(index), str(index - 1) if index else mod.parent / "secret.wav")
    rig = make_rig()
    assert hear(rig, rig.mixer.owner("mod", root=mod), "1199") is None


@pytest.mark.parametrize("seed", range(12))
def test_in_any_tree_of_links_a_cue_plays_what_the_system_would_open_or_nothing(make_rig, tmp_path, seed):
    draw, root = random.Random(seed), tmp_path / "game/mod"
    folders = [root, root / "a", root / "a/b", root.parent, root.parent / "a", root.parent / "mod2"]
    levels = {}
    for index, folder in enumerate(folders):
        write(folder / "d.wav", level := (index + 1) / 16)
        levels[(folder / "d.wav").stat().st_ino] = level
    inside = [1 / 16, 2 / 16, 3 / 16]

    def walk(longest):
        return [*draw.choices([*NAMES[:3], "..", "..", "mod", "mod2"], k=draw.randrange(longest)), draw.choice(NAMES)]

    for path in (folder / name for folder in folders for name in NAMES):
        if not path.exists() and draw.random() < 0.8:
            files = [folder / "d.wav" for folder in folders]
            target = draw.choice(files if path.suffix else folders)
            choices = target, os.path.relpath(target, path.parent), os.sep.join(walk(3)), path.name  # noqa: PTH118
            link(path, draw.choice(choices))

    rig = make_rig()
    owner, outcomes = rig.mixer.owner("mod", root=root), set()
    for parts in (walk(5) for _ in range(500)):
        heard = hear(rig, owner, "/".join(parts))
        outcomes.add(heard)
        assert heard in (None, 0, *inside), parts
        path = root.joinpath(*parts)
        if os.path.isfile(path):  # noqa: PTH113
            opened = levels[path.stat().st_ino]
            spelled_inside = os.path.commonpath([os.path.normpath(path), root]) == str(root)
            assert heard == (opened if opened in inside and spelled_inside else None), parts
    assert outcomes >= {None, 1 / 16, 2 / 16}


def test_max_bytes_holds_for_paths_ids_and_clips(make_rig, mod):
    write(mod / "long.wav", 0.25, 101)
    size = (mod / "sfx/hum.wav").stat().st_size
    rig = make_rig(root=mod, catalogue={"long": {"path": "long.wav"}})
    owner = rig.mixer.owner("mod", max_bytes=size)
    assert [hear(rig, owner, path) for path in ("sfx/hum.wav", "long.wav", "long", "no.wav")] == [0.5, None, None, 0]
    assert len(rig.mixer.clips()) == 5
    with pytest.raises(ValueError, match=f"max_bytes={size}"):
        owner.play(rig.mixer.load("long.wav"))
    for bad in ({"max_bytes": 0}, {"max_bytes": "1 MB"}, {"root": "a\0"}):
        with pytest.raises(ValueError, match=next(iter(bad))):
            rig.mixer.owner("mod", **bad)
    assert not owner.closed


def test_an_owner_is_confined_within_an_archive(make_rig, mod):
    write(mod / "long.wav", 0.125, 101)
    write(mod.parent / "mod2/hum.wav", 0.25)
    files = list(mod.parent.rglob("*.wav"))
    with zipfile.ZipFile(mod.parent / "game.zip", "w") as archive:
        for path in files:
            archive.write(path, f"assets/{path.relative_to(mod.parent).as_posix()}")
    ids = {"ours": "mod/sfx/hum.wav", "theirs": "secret.wav", "far": str(files[0])}
    with zipfile.ZipFile(mod.parent / "game.zip") as archive:
        rig = make_rig(root=zipfile.Path(archive, "assets/"), catalogue={id: {"path": ids[id]} for id in ids})
        owner = rig.mixer.owner("mod", root="mod", max_bytes=(mod / "sfx/hum.wav").stat().st_size)
        assert [hear(rig, owner, path) for path in ("sfx/hum.wav", "./sfx\\../sfx/hum.wav", "ours")] == [0.5] * 3
        refused = "../secret.wav", "../mod2/hum.wav", "../../x.wav", "theirs", "far", "long.wav", "a\0", "."
        assert [hear(rig, owner, path) for path in refused] == [None] * len(refused)
        assert [hear(rig, owner, path) for path in ("no.wav", "sfx")] == [0, 0]
        with pytest.raises(ValueError, match="outside"):
            owner.play(mod / "sfx/hum.wav")
        assert hear(rig, rig.mixer.owner("other", root=".."), "secret.wav") == 0
        assert hear(rig, rig.mixer.owner("all"), "secret.wav") == 0.25
        on_disk = rig.mixer.owner("on disk", root=mod)
        assert [hear(rig, on_disk, path) for path in ("long.wav", "ours")] == [0.125, None]


@pytest.mark.parametrize("in_memory", [False, True])
def test_a_mod_may_be_a_zip_file_of_its_own(make_rig, mod, in_memory):
    file = io.BytesIO() if in_memory else mod.parent / "mod.zip"
    with zipfile.ZipFile(file, "w") as archive:
        archive.write(mod / "sfx/hum.wav", "sfx/hum.wav")
        archive.write(mod.parent / "secret.wav", "sfx2/hum.wav")
    with zipfile.ZipFile(file) as archive:
        rig, top = make_rig(root=mod.parent, catalogue={"id": {"path": "secret.wav"}}), zipfile.Path(archive)
        owner = rig.mixer.owner("mod", root=top / "sfx")
        paths = "hum.wav", "secret.wav", "../sfx2/hum.wav", "id"
        assert [hear(rig, owner, path) for path in paths] == [0.5, 0, None, None]
        assert owner.play(top / "sfx/hum.wav", loop=True) and owner.play("hum.wav", loop=True)
        owner.apply(Cue.stop("hum.wav"))
        assert owner.sounding() == 0
        for outsider in (owner, rig.mixer.owner("on disk", root="mod")):
            with pytest.raises(ValueError, match="outside"):
                outsider.play(top / "sfx2/hum.wav")


def test_links_among_a_packages_resources_are_followed_too(make_rig, mod):
    class Resources:
        """As `importlib.resources` gives for a namespace package: no Path itself, though its members are."""

        name, is_dir, is_file, open, joinpath = "mod", mod.is_dir, mod.is_file, mod.open, mod.joinpath

    link(mod / "sfx/out.wav", mod.parent / "secret.wav")
    rig = make_rig(root=Resources(), catalogue={name: {"path": f"sfx/{name}.wav"} for name in ("hum", "out")})
    paths = "sfx/hum.wav", "sfx/out.wav", "hum", "out"
    assert [hear(rig, rig.mixer.owner("mod"), path) for path in paths] == [0.5, None] * 2
