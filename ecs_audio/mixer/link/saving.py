"""An emitter's progress in a snapshot."""

from ecs_audio.mixer.link.emitter import EmitterProgress, RepeatProgress
from ecs_audio.mixer.saves.progress import load_start, load_variation, save_start, save_variation
from ecs_audio.mixer.saves.schema import SavedDraw, SavedProgress
from ecs_audio.mixer.voices.requests import Variation
from ecs_audio.options import Name, Seconds, given_options
from ecs_audio.save_format import SavedOptions, save_options


class SavedEmitter(SavedProgress, kw_only=True):
    """An `EmitterProgress`, and the clip that it is of."""

    clip: Name | None
    ending: bool = False
    draw: SavedDraw | None = None
    positioned: bool | None = None
    patience: Seconds | None = None
    repeat: RepeatProgress | None = None
    inherited: SavedOptions | None = None

    def take_progress(self, progress: EmitterProgress) -> None:
        if progress.variation:
            self.positioned = progress.positioned
            if self.clip is None or progress.variation != Variation(self.clip):
                self.draw = save_variation(progress.variation)
        if progress.over:
            self.ending = True
        else:
            save_start(progress.start, self)
            self.patience = progress.patience
            self.repeat = progress.repeat
            self.inherited = None if progress.inherited is None else save_options(progress.inherited)

    def progress(self) -> EmitterProgress | None:
        """None for one that had not begun."""
        variation = load_variation(self.draw) if self.draw else None
        if variation is None and self.clip and self.positioned is not None:
            variation = Variation(self.clip)
        if variation is None and self.position is None and not self.ending:
            return None
        inherited = None if self.inherited is None else given_options(self.inherited)
        return EmitterProgress(
            variation, self.positioned, load_start(self), self.ending, self.patience, self.repeat, inherited
        )
