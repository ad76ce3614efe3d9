"""How the game's thread writes and reads the fields that it shares with the audio thread."""

from ..dialect import copy_row, entry
from ..rows.common import Cell
from ..rows.engine import Commit, Engine


@entry
def publish(engine: Engine, commit: Commit) -> None:
    """The audio thread sees nothing of a commit until the last store."""
    number = engine.sent + 1
    copy_row(engine.commits[number % len(engine.commits)], commit)
    engine.sent = number


@entry
def load_shared(cell: Cell) -> int:
    return cell.value


@entry
def store_shared(cell: Cell, value: int) -> None:
    cell.value = value
