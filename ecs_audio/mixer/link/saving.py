"""An emitter's progress in a snapshot."""

from ecs_audio.mixer.link.emitter import EmitterProgress, RepeatProgress
from ecs_audio.mixer.saves.progress import load_start, load_variation, save_options, save_start, save_variation
from ecs_audio.mixer.saves.schema import SavedDraw, SavedOptions, SavedProgress
from ecs_audio.mixer.voices.requests import Variation
from ecs_audio.options import Name, Seconds, given_options


class SavedEmitter(SavedProgress, kw_only=True):
    """A `EmitterProgress`, and the clip that it is of."""

    clip: Name | None
    ending: bool = False
    draw: SavedDraw | None = None
    positioned: bool | None = None
    patience: Seconds | None = None
    repeat: RepeatProgress | None = None
    inherited: SavedOptions | None = None


def save_progress(progress: EmitterProgress, into: SavedEmitter) -> None:
    if progress.variation:
        into.positioned = progress.positioned
        if into.clip is None or progress.variation != Variation(into.clip):
            into.draw = save_variation(progress.variation)
    if progress.over:
        into.ending = True
    else:
        save_start(progress.start, into)
        into.patience = progress.patience
        into.repeat = progress.repeat
        into.inherited = None if progress.inherited is None else save_options(progress.inherited)


def load_progress(saved: SavedEmitter) -> EmitterProgress | None:
    """None for one that had not begun."""
    variation = load_variation(saved.draw) if saved.draw else None
    if variation is None and saved.clip and saved.positioned is not None:
        variation = Variation(saved.clip)
    if variation is None and saved.position is None and not saved.ending:
        return None
    inherited = None if saved.inherited is None else given_options(saved.inherited)
    return EmitterProgress(
        variation, saved.positioned, load_start(saved), saved.ending, saved.patience, saved.repeat, inherited
    )
