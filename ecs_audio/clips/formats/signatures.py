"""Tells a file's format from its first bytes."""

import re

from ecs_audio.clips.formats.file_bytes import FileBytes

_HEAD_BYTES = 1084  # Up to the end of a MOD's signature.


def _table(**patterns: bytes) -> re.Pattern[bytes]:
    return re.compile(b"|".join(b"(?P<%s>%s)" % (name.encode(), text) for name, text in patterns.items()), re.DOTALL)


_PLAYABLE = _table(
    wav=rb"(?:RIFF|RF64|RIFX)....WAVE",
    ogg=rb"OggS",
    flac=rb"fLaC",
    aiff=rb"FORM....AIF[FC]",
    w64=rb"riff",
    caf=rb"caff",
    au=rb"\.snd",
    m4a=rb"....ftyp",
    webm=rb"\x1a\x45\xdf\xa3",
    wma=rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11",
    xwma=rb"RIFF....XWMA",
    wavpack=rb"wvpk",
    tta=rb"TTA1",
    ape=rb"MAC ",
    mpc=rb"MP\+[\x07\x17]",
    mpc8=rb"MPCK",
    amr=rb"#!AMR",
    qoa=rb"qoaf",
    dts=rb"\x7f\xfe\x80\x01",
    aac=rb"\xff[\xf0\xf1\xf8\xf9]",
    ac3=rb"\x0b\x77...[\x00-\x57]",
    eac3=rb"\x0b\x77...[\x58-\x87]",
)
SHORT_SIGNATURES = "aac", "ac3", "eac3"
"""An MP3 that has lost its beginning may start with one of these by chance."""

_UNPLAYABLE = _table(
    midi=rb"MThd|RIFF....RMID",
    xm=rb"Extended Module: ",
    it=rb"IMPM",
    s3m=rb".{44}SCRM",
    mod=rb".{1080}(?:M[.!]K[.!]|FLT[48]|\dCHN|\d\dCH)",
    lfs=rb"version https://git-lfs",
    playlist=rb"(?:\xef\xbb\xbf)?(?:#EXTM3U|\[playlist\]|ffconcat )",
    zip=rb"PK\x03\x04",
)
_TRACKER = "a tracker module ({}), which holds notes: render it first, as with `openmpt123 --render FILE`"
_ADVICE = {
    "midi": "a MIDI file, which holds notes: render it first, as with `fluidsynth -F OUT.wav SOUNDFONT.sf2 FILE`",
    **{kind: _TRACKER.format(kind.upper()) for kind in ("xm", "it", "s3m", "mod")},
    "lfs": "a Git LFS pointer, not audio: fetch the real file with `git lfs pull`",
    "playlist": "a playlist, not audio: play the files that it names",
    "zip": "a zip archive, not audio: name a file in it with `zipfile.Path`",
}


def identify(file: FileBytes, offset: int) -> str | None:
    """The format that begins at `offset`, or None, as for MP3. Raises LoadError for one that cannot be played."""
    head = file.at(offset, _HEAD_BYTES)
    if found := _PLAYABLE.match(head):
        return found.lastgroup
    if found := _UNPLAYABLE.match(head):
        raise file.error(f"it is {_ADVICE[str(found.lastgroup)]}")
    return None
