"""How much of the mix reaches a virtual sound card while the game thread is busy: `python -m benchmarks.dropouts`."""

import argparse

from benchmarks.witness import milliseconds, witness
from tests.support import games
from tests.support.soundcard import SoundCard


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=20.0, help="for each row")
    seconds = parser.parse_args().seconds
    print("| engine | voices | game thread | delivered | underflows | starvations |\n|---|---|---|---|---|---|")

    def row(engine: str, voices: str, load: str, result: dict[str, float]) -> None:
        figures = f"{result['delivered']:.1%} | {result['underflows']} | {result['starvations']}"
        print(f"| {engine} | {voices} | {load} | {figures} |", flush=True)

    with SoundCard() as card, witness() as stalls:
        card.start()
        for compiled, voices in ((True, 256), (False, 16)):
            for load in ("idle", "busy", "holding"):
                result = card.launch(games.pitched_voices, voices, seconds, load, compiled).result()
                row("compiled" if compiled else "numpy", f"{voices} pitched", load, result)
        path = str(card.home / "music.ogg")
        games.write_vorbis(path, 30)
        row("compiled", "32 Vorbis streams", "stalling", card.launch(games.streamed_voices, path, 32, seconds).result())
    print("\nStalls of the machine, ms:", milliseconds(stalls))


if __name__ == "__main__":
    main()
