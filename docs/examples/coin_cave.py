"""Coin Cave: a small dungeon on esper and pygame-ce. Find the coins by ear, and shut doors on the beasts.

pip install pygame-ce && python docs/examples/coin_cave.py
"""

import json
import math
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import esper
import numpy as np
import pygame

import ecs_audio
from ecs_audio import Listener, Sound, Walls

# Wall #, door +, water ~, bridge =, cave floor :, coin $, beast B, player @.
MAP = """
##############################
#......#...........###::::####
#......#...........##:::::$::#
#..@...+..###..##..#:::::::::#
#......#..###..##..#:::##::B:#
#....$.#..###.$##..::::##::::#
##.#####..###..##..#:::::::::#
##.#####...B.......#::::::::##
##+#####...........##::$:::###
#.....######+###########+#####
#...........................$#
#~~~~==~~~~~~~~~~~~~~~==~~~~~#
#~~~~==~~~~~~~~~~~~~~~==~~~~~#
#........#.........#.........#
#.$......+..B.#.$..+.......$.#
#........#.........#.........#
##############################
"""
GRID = np.array([list(line) for line in MAP.split()])
TILES = {(column, row): tile for (row, column), tile in np.ndenumerate(GRID)}
TILE, SIZE, RATE = 32, (960, 624), 48_000
WALK, PROWL, CHARGE = 150, 50, 125  # Pixels a second.
DANGER, UNEASE = 7, 13  # Steps between a beast and the player.
SLIDERS = ("master", "music", "sfx")
HELP = "Arrows move    Space doors    Shift slow motion    Tab routes    Esc menu    F5 save    F9 load    R restart"
COLOURS = {"#": (44, 40, 58), "~": (44, 130, 210), ":": (92, 156, 144), ".": (184, 160, 130)}
COLOURS["="] = COLOURS["+"] = (176, 124, 68)
SFX = {"group": "sfx"}
SOUNDS = {
    "step": {**SFX, "path": "thud", "every": 0.3, "gain": 0.3, "pitch_variance": 0.2},
    "door": {**SFX, "path": "slam", "caption": "A door bangs"},
    "pickup": {**SFX, "path": "chime", "gain": 0.6},
    "caught": {**SFX, "path": "chime", "pitch": 0.25},
    "coin": {**SFX, "path": "glint", "every": (0.9, 1.1), "caption": "A coin rings"},
    "river": {**SFX, "path": "water", "loop": True, "extent": (896, 64), "caption": "Water runs"},
    "beast": {**SFX, "path": "growl", "loop": True, "start_variance": 2, "max_distance": 520, "caption": "Growling"},
    "click": {"path": "thud", "group": "ui", "pitch": 4, "gain": 0.4},
    "explore": {"path": "harp", "layers": {"drums": "drums"}, "bpm": 120, "bars": 4},
    "chase": {"path": "riff", "bpm": 150, "bars": 2},
    "stinger": {"path": "stab", "caption": "A beast has your scent!"},
    "groups.sfx": {"defaults": {"max_distance": 260}},
    "states": {"slow": {"pitch": {"sfx": 0.5, "music": 0.5}}, "menu": {"low_pass": {"music": 700}}},
}


def synthesize(mixer):
    """A real game would ship files, and name those in its catalogue."""

    def note(key, seconds, partials=3):
        time, hertz = np.arange(round(seconds * RATE)) / RATE, 440 * 2 ** ((key - 69) / 12)
        wave = sum(np.sin(2 * np.pi * hertz * n * time) / n**1.5 for n in range(1, partials + 1))
        return wave * np.minimum(1, time / 0.004) * (1 - time / seconds) ** 3

    def noise(low, high, seconds):  # Built from its spectrum, so it loops with no seam.
        hertz = np.fft.rfftfreq(round(seconds * RATE), 1 / RATE)
        wave = np.fft.irfft(((low < hertz) & (hertz < high)) * np.exp(2j * np.pi * random.random(len(hertz))))
        return wave / abs(wave).max()

    def sequence(sounds, step):  # What rings past a track's last bar is heard over its next lap.
        frames = [index * round(step * RATE) + np.arange(len(sound)) for index, sound in enumerate(sounds)]
        return np.bincount(np.concatenate(frames), np.concatenate(sounds))

    random, turn = np.random.default_rng(0), np.linspace(0, 2 * np.pi, 2 * RATE, endpoint=False)
    chords = [(57, 64, 69, 72), (53, 60, 65, 69), (55, 62, 67, 71), (52, 59, 64, 68)]
    kick, hat = note(36, 0.25), noise(7000, 11_000, 0.05) * np.hanning(2400) / 4
    clips = {
        "thud": 0.6 * note(45, 0.1) + 0.5 * noise(200, 900, 0.1) * note(45, 0.1),
        "slam": 0.4 * note(33, 0.4, 8) + 0.4 * noise(80, 700, 0.4) * note(33, 0.4),
        "chime": 0.4 * sequence([note(95, 0.3, 1), note(100, 0.6, 1)], 0.08),
        "glint": 0.12 * note(93, 0.8, 1),
        "growl": 0.1 * sum(np.sin(n * (110 * turn + 5 * np.sin(turn))) / n**0.8 for n in range(1, 24)),
        "water": 0.15 * noise(2800, 5000, 2) * (1 + 0.3 * np.sin(7 * turn)) + 0.1 * noise(300, 1200, 2),
        "harp": 0.09 * sequence([note(chord[n], 1) for chord in chords for n in (0, 1, 2, 3, 2, 1, 2, 1)], 0.25),
        "drums": 0.25 * sequence([kick, hat, hat, hat] * 7 + [kick, hat, hat, kick], 0.25),
        "riff": 0.14 * sequence([note(45 + n, 0.3, 8) for n in (0, 0, 12, 0, 1, 1, 13, 1) * 2], 0.2),
        "stab": 0.1 * sum(note(key, 1.2, 2) for key in (81, 82, 87)),
    }
    clips["growl"] *= (1 + 0.4 * np.sin(46 * turn)) * (0.8 + 0.3 * np.sin(turn))
    for name, samples in clips.items():
        mixer.load_samples(name, samples, RATE)


@dataclass
class Position:
    x: float
    y: float

    def __iter__(self):
        return iter((self.x, self.y))


@dataclass
class Player:
    seconds: float = 0
    focus: float = 1  # Slow motion uses it up.


@dataclass
class Beast:
    home: tuple[int, int]
    goal: tuple[int, int]
    heading: tuple[int, int] = (1, 0)


@dataclass
class Door:
    shut: bool = True


@dataclass
class Coin:
    pass


SAVED = [Position, Player, Beast, Door, Coin]


def centre(tile):
    return (tile[0] + 0.5) * TILE, (tile[1] + 0.5) * TILE


def tile_at(x, y):
    return int(x // TILE), int(y // TILE)


@cache
def find(kinds):
    return [tile for tile, kind in TILES.items() if kind in kinds]


def each(kind):
    return [(entity, *components) for entity, components in esper.get_components(Position, kind)]


def blocked(kinds="#~"):
    return {*find(kinds), *(tile_at(*place) for _, place, door in each(Door) if door.shut)}


def steps_from(place, solid):
    """The steps to each tile that can be reached, and to the solid ones beside those."""
    queue, steps = [tile_at(*place)], {tile_at(*place): 0}
    for x, y in queue:
        for tile in [(x + 1, y), (x - 1, y), (x, y + 1), (x, y - 1)]:
            if tile not in steps:
                steps[tile] = steps[x, y] + 1
                queue += [] if tile in solid else [tile]
    return steps


class Walking(esper.Processor):
    def process(self, dt, game, held):
        ((entity, here, player),), solid = each(Player), blocked()
        right = held[pygame.K_RIGHT] - held[pygame.K_LEFT]
        down = held[pygame.K_DOWN] - held[pygame.K_UP]
        pace = WALK * dt * game.tempo**-0.5 / (math.hypot(right, down) or 1)  # Slow motion slows the player less.
        for dx, dy in [(right * pace, 0), (0, down * pace)]:
            if not solid & {tile_at(here.x + dx + x, here.y + dy + y) for x in (-7, 7) for y in (-7, 7)}:
                here.x, here.y = here.x + dx, here.y + dy
        esper.component_for_entity(entity, Sound).playing = bool(right or down)  # Footsteps.
        for coin, place, _ in each(Coin):
            if math.dist(place, here) < 22:
                esper.delete_entity(coin)  # It rings no more, and the one-shot outlives it.
                ecs_audio.play_one_shot(coin, "pickup")
        player.seconds += dt if each(Coin) else 0
        for _, place, door in each(Door):
            game.walls[tile_at(*place)[::-1]] = door.shut


class Hunting(esper.Processor):
    def process(self, dt, game, held):
        ((_, here, _),), solid, music = each(Player), blocked(), game.mixer.music
        steps, nearest = steps_from(here, solid), math.inf
        for _, place, beast in each(Beast):
            away = steps.get(tile_at(*place), math.inf) if each(Coin) else math.inf
            nearest, pace = min(nearest, away), (CHARGE if away <= DANGER else PROWL) * dt
            place.x, place.y = pygame.Vector2(*place).move_towards(centre(beast.goal), pace)
            if (place.x, place.y) == centre(beast.goal):
                (x, y), (dx, dy) = beast.goal, beast.heading
                around = [(x + dx, y + dy), (x + dy, y - dx), (x - dy, y + dx), (x - dx, y - dy)]
                ways = [tile for tile in around if tile not in solid]
                beast.goal = min(ways, key=lambda way: steps.get(way, math.inf)) if away <= DANGER else ways[0]
                beast.heading = beast.goal[0] - x, beast.goal[1] - y
            if away <= 1 and math.dist(place, here) < 20:
                game.mixer.play("caught")
                (here.x, here.y), (place.x, place.y), beast.goal = centre(*find("@")), centre(beast.home), beast.home
        if nearest <= DANGER and music.playing != "chase":
            music.stinger("stinger")
            music.play("chase", on="bar", fade=0.3)
        elif nearest > DANGER + 2 or not music.playing:
            music.play("explore", on="bar", resume=True)  # Asking again does nothing.
            music.set_layer("drums", float(nearest <= UNEASE), fade=0.5, on="beat")


class Game:
    """The level, the keys and the pause menu."""

    def __init__(self, folder, **config):
        self.save_file, self.settings_file = folder / "coin_cave_save.json", folder / "coin_cave_volumes.json"
        self.mixer = ecs_audio.install(position=Position, axes="screen", catalogue=SOUNDS, **config)
        synthesize(self.mixer)
        if self.settings_file.exists():
            self.mixer.volumes.update(json.loads(self.settings_file.read_text()))
        self.walls = Walls(np.isin(GRID, ["#", "+"]), tile=TILE, ceiling=np.where(GRID == ":", 14, 2.2))
        esper.create_entity(self.walls)
        esper.create_entity(Position(480, 384), Sound("river"))
        esper.create_entity(Position(*centre(*find("@"))), Player(), Listener(), Sound("step", playing=False))
        for tile in find("+"):
            esper.create_entity(Position(*centre(tile)), Door())
        for tile in find("$"):
            esper.create_entity(Position(*centre(tile)), Coin(), Sound("coin"))
        for tile in find("B"):
            esper.create_entity(Position(*centre(tile)), Beast(tile, tile), Sound("beast"))
        esper.add_processor(Walking())
        esper.add_processor(Hunting())
        self.beginning = ecs_audio.snapshot(components=SAVED)
        self.menu, self.slider, self.routes = None, 0, True

    def frame(self, dt, held):
        for event in pygame.event.get(exclude=pygame.QUIT):
            if event.type == pygame.KEYDOWN:
                self.press(event.key)
        if not self.menu:
            ((_, _, player),), slow = each(Player), held[pygame.K_LSHIFT]
            player.focus = min(1, max(0, player.focus + (-dt / 4 if slow else dt / 8)))
            self.mixer.states["slow"] = slow and player.focus > 0
            self.tempo = 0.5 ** self.mixer.states.weight("slow")  # The world slows down along with its sound.
            esper.process(min(dt, 0.05) * self.tempo, self, held)
        self.mixer.states["menu"] = bool(self.menu)
        self.mixer.update(dt)  # Outside the pause.

    def press(self, key):
        mixer, ((_, here, _),) = self.mixer, each(Player)
        if key == pygame.K_ESCAPE and self.menu:
            self.menu = self.menu.release()
            self.settings_file.write_text(json.dumps(dict(mixer.volumes)))
        elif key == pygame.K_ESCAPE:
            self.menu = mixer.hold()  # All but the groups "ui" and "music".
        elif key == pygame.K_TAB:
            self.routes = not self.routes
        elif key == pygame.K_F5:
            self.save_file.write_text(json.dumps(ecs_audio.snapshot(positions=True, components=SAVED)))
        elif key == pygame.K_r or (key == pygame.K_F9 and self.save_file.exists()):
            ecs_audio.restore(self.beginning if key == pygame.K_r else self.save_file.read_text(), components=SAVED)
        elif self.menu and key in (pygame.K_UP, pygame.K_DOWN):
            self.slider = (self.slider + (1 if key == pygame.K_DOWN else -1)) % len(SLIDERS)
        elif self.menu and key in (pygame.K_LEFT, pygame.K_RIGHT):
            name, change = SLIDERS[self.slider], 0.1 if key == pygame.K_RIGHT else -0.1
            mixer.volumes[name] = min(1, max(0, round(mixer.volumes[name] + change, 1)))
            mixer.play("click")
        elif key == pygame.K_SPACE and not self.menu:
            for entity, place, door in each(Door):
                if 24 <= max(abs(place.x - here.x), abs(place.y - here.y)) < 56:  # Near it, and not in it.
                    door.shut = not door.shut
                    ecs_audio.play_one_shot(entity, "door")


def draw(game, screen, font):
    def write(text, colour, **where):
        screen.blit(image := font.render(text, True, colour), image.get_rect(**where))

    ((_, here, player),), time = each(Player), game.mixer.time
    steps, light = steps_from(here, blocked("#")), pygame.Surface((30, 17))
    screen.fill((12, 11, 18))
    for (x, y), kind in TILES.items():
        shade = 0.12 * math.sin(x * 0.9 + y * 2 - time * 3) if kind == "~" else (x * 7 + y * y * 3) % 5 / 40
        colour = [part * (0.9 + shade) for part in COLOURS[TILES[x - 1, y] if kind in "$B@" else kind]]
        screen.fill(colour, (x * TILE, y * TILE, 31 + (kind in "#~"), 31 + (kind in "#~")))
        if kind == "#" and TILES.get((x, y + 1), "#") != "#":
            screen.fill((112, 98, 120), (x * TILE, y * TILE + 20, 31, 12))
        glow = max(0, 1 - math.dist(here, centre((x, y))) / 300) * min(1, max(0, 12 - steps.get((x, y), 12)) / 4)
        light.set_at((x, y), pygame.Color(78, 84, 122).lerp((255, 240, 205), min(1, 1.4 * glow)))
    for _, place, door in each(Door):
        pygame.draw.rect(screen, (214, 132, 52), (place.x - 16, place.y - 16, 31, 31), 0 if door.shut else 3, 4)
    screen.blit(pygame.transform.smoothscale(light, (960, 544)), (0, 0), special_flags=pygame.BLEND_MULT)
    for source in ecs_audio.observe().sources if game.routes else ():
        if source.audible and source.route:
            colour = {"growl": "tomato", "glint": "gold", "water": "skyblue"}.get(source.clip, "gray")
            pygame.draw.aalines(screen, colour, False, source.route)
            pygame.draw.aacircle(screen, colour, source.route[-1], 8 + time * 16 % 14, 1)
    for kind, colour, radius in [(Coin, "gold", 6), (Beast, "firebrick2", 13), (Player, "azure", 10)]:
        for _, (x, y), _ in each(kind):
            if steps.get(tile_at(x, y), math.inf) <= 9:
                pygame.draw.aacircle(screen, "gray10", (x, y + 2), radius + 1)
                pygame.draw.aacircle(screen, colour, (x, y), radius)
                for side in (-4, 4) if kind is not Coin else ():
                    pygame.draw.aacircle(screen, "gray10", (x + side, y - 2), 2)
    for column, caption in enumerate(sorted(game.mixer.captions()[:4], key=lambda caption: caption.text)):
        left, right = "<<  " * (caption.pan < -0.1), "  >>" * (caption.pan > 0.1)
        pygame.draw.rect(screen, (44, 40, 58), (12 + 236 * column, 548, 228, 24), border_radius=12)
        write(f"{left}{caption.text}{right}", "white", center=(126 + 236 * column, 561))
    left = len(each(Coin))
    write(f"{left} coins to find" if left else "You found them all!", "gold", topleft=(16, 581))
    write(f"{player.seconds:.1f} s", "white", topright=(944, 581))
    pygame.draw.rect(screen, "skyblue", (380, 584, 200 * player.focus, 8), border_radius=4)
    write(HELP, "gray55", center=(480, 611))
    if game.menu:
        pygame.draw.rect(screen, (24, 22, 34), (330, 190, 300, 140), border_radius=8)
        for row, name in enumerate(SLIDERS):
            colour, top = "gold" if row == game.slider else "gray70", 215 + 38 * row
            write(name, colour, topleft=(350, top))
            pygame.draw.rect(screen, colour, (420, top + 2, 190 * game.mixer.volumes[name], 10), border_radius=5)


if __name__ == "__main__":
    pygame.display.init()  # Not pygame.init(), which would open a second audio device.
    pygame.font.init()
    pygame.display.set_caption("Coin Cave")
    game, screen, font, clock = Game(Path()), pygame.display.set_mode(SIZE), pygame.Font(None, 22), pygame.Clock()
    while not pygame.event.get(pygame.QUIT):
        game.frame(clock.tick(60) / 1000, pygame.key.get_pressed())
        draw(game, screen, font)
        pygame.display.flip()
