"""Wrong Way: a racer on esper and pygame-ce. Drive three laps against the traffic.

pip install pygame-ce && python docs/examples/wrong_way.py
"""

import math
from dataclasses import dataclass

import esper
import numpy as np
import pygame

import ecs_audio
from ecs_audio import Listener, Reverb, Sound, Sounds, Zone

RATE = 48_000
CENTRE = pygame.Vector2(360, 360)
INNER_LANE, OUTER_LANE = 250, 300  # Pixels from the centre.
TUNNEL = pygame.Rect(200, 30, 320, 150)
CAR_CORNERS = [(-8, -16), (8, -16), (8, 16), (-8, 16)]
TOP_SPEED = 300  # Pixels a second.
LAPS = 3
SOUNDS = {
    "low revs": {"path": "rpm2000", "group": "cars", "loop": True, "start_variance": 2},
    "high revs": {"path": "rpm5000", "group": "cars", "loop": True, "start_variance": 2},
    "horn": {"path": "chord", "group": "cars", "loop": True, "fade_in": 0.02},
    "crash": {"path": "noise", "group": "cars", "pitch_variance": 0.1},
    "race": {"path": "bass", "bpm": 120},
    "last lap": {"path": "bass", "bpm": 120, "pitch": 1.25},
    "states": {"paused": {"low_pass": {"music": 300}}},
}


def synthesize(mixer):
    """A real game would ship files, and name those in its catalogue."""
    time = np.arange(2 * RATE) / RATE

    def buzz(hertz, partials):
        return sum(np.sin(2 * np.pi * n * hertz * time) / n for n in range(1, partials + 1))

    rumble = np.convolve(np.random.default_rng(0).uniform(-1, 1, len(time)), np.hanning(24), "same")
    notes = np.repeat([110, 110, 220, 110, 131, 131, 147, 165], RATE // 4)
    mixer.load_samples("rpm2000", 0.06 * buzz(60, 6), RATE)
    mixer.load_samples("rpm5000", 0.05 * buzz(150, 12), RATE)
    mixer.load_samples("chord", 0.08 * (buzz(440, 4) + buzz(554, 4)), RATE)
    mixer.load_samples("noise", 0.15 * rumble * np.exp(-5 * time), RATE)
    mixer.load_samples("bell", 0.15 * buzz(1320, 2) * np.exp(-4 * time), RATE)
    mixer.load_samples("bass", 0.07 * buzz(notes, 5) * np.sin(4 * np.pi * time) ** 2, RATE)


@dataclass
class Car:
    degrees: float  # How far it has come, clockwise from the right of the track.
    lane: float
    speed: float

    @property
    def place(self):
        return CENTRE + pygame.Vector2(self.lane, 0).rotate(self.degrees)


def add_car(car, *components):
    sounds = Sounds(low=Sound("low revs"), high=Sound("high revs"), horn=Sound("horn", playing=False))
    return esper.create_entity(car, sounds, *components)


def drive(car, sounds, dt):
    """Moves a car. Both of its engine loops are pitched to the revs, and the nearer recording is the louder."""
    car.degrees += math.degrees(car.speed * dt / car.lane)
    blend = abs(car.speed) / TOP_SPEED
    rpm = 2000 + 3000 * blend
    sounds["low"].pitch = rpm / 2000
    sounds["low"].gain = math.sqrt(1 - blend)
    sounds["high"].pitch = rpm / 5000
    sounds["high"].gain = math.sqrt(blend)


class Game:
    def __init__(self, **config):
        self.mixer = ecs_audio.install(
            position=(Car, "place"), axes="screen", scale=8, doppler=1, catalogue=SOUNDS, **config
        )
        synthesize(self.mixer)
        self.player = Car(90, INNER_LANE, speed=0)
        add_car(self.player, Listener())
        for number in range(4):
            add_car(Car(90 * number + 45, OUTER_LANE if number % 2 else INNER_LANE, speed=-130))
        tunnel = Zone(x=TUNNEL.centerx, y=TUNNEL.centery, size=TUNNEL.size, fade=20, reverb=Reverb(decay=2.5, wet=0.5))
        esper.create_entity(tunnel)
        self.lap = 1
        self.seconds = 0
        self.paused = False

    def frame(self, dt, keys):
        if not self.paused:
            self.race(min(dt, 0.05), keys)
            esper.process()
        self.mixer.group("cars").paused = self.paused
        self.mixer.states["paused"] = self.paused
        self.mixer.music.play("last lap" if self.lap == LAPS else "race", on="bar", fade=0.2)
        self.mixer.update(dt)  # Outside the pause.

    def race(self, dt, keys):
        player = self.player
        player.speed += (TOP_SPEED * keys[pygame.K_UP] - player.speed) * dt
        player.lane += 200 * dt * (keys[pygame.K_LEFT] - keys[pygame.K_RIGHT])
        player.lane = min(OUTER_LANE, max(INNER_LANE, player.lane))
        for entity, (car, sounds) in esper.get_components(Car, Sounds):
            drive(car, sounds, dt)
            is_ahead = (car.degrees - player.degrees) % 360 < 45 and abs(car.lane - player.lane) < 25
            sounds["horn"].playing = keys[pygame.K_SPACE] if car is player else is_ahead
            if car is not player and car.place.distance_to(player.place) < 24:
                ecs_audio.play_one_shot(entity, "crash")  # It outlives the car.
                esper.delete_entity(entity)
                add_car(Car(car.degrees + 180, car.lane, car.speed))
                player.speed = 0
        if self.lap <= LAPS:
            self.seconds += dt
            if player.degrees >= 90 + 360 * self.lap:
                self.lap += 1
                self.mixer.music.stinger("bell")  # On the next beat.

    def draw(self, screen, font):
        screen.fill("darkolivegreen")
        pygame.draw.circle(screen, "gray35", CENTRE, OUTER_LANE + 25, width=100)
        pygame.draw.circle(screen, "gray70", CENTRE, (INNER_LANE + OUTER_LANE) / 2, width=2)
        screen.fill("white", (357, 585, 6, 100))
        for _, car in esper.get_component(Car):
            corners = [car.place + pygame.Vector2(corner).rotate(car.degrees) for corner in CAR_CORNERS]
            pygame.draw.polygon(screen, "gold" if car is self.player else "tomato", corners)
        screen.fill("gray50", TUNNEL, special_flags=pygame.BLEND_MULT)
        status = "Paused" if self.paused else f"Lap {self.lap} of {LAPS}" if self.lap <= LAPS else "Finished"
        text = f"{status}\n{self.seconds:.1f} s\n\nUp drives\nLeft and right steer\nSpace hoots\nEsc pauses"
        screen.blit(font.render(text, True, "white"), (280, 280))


if __name__ == "__main__":
    pygame.display.init()  # Not pygame.init(), which would open a second audio device.
    pygame.font.init()
    screen, font, clock = pygame.display.set_mode((720, 720)), pygame.Font(None, 28), pygame.Clock()
    game = Game()
    while not pygame.event.get(pygame.QUIT):
        pygame.event.clear(pump=False)
        game.paused ^= pygame.key.get_just_pressed()[pygame.K_ESCAPE]
        game.frame(clock.tick(60) / 1000, pygame.key.get_pressed())
        game.draw(screen, font)
        pygame.display.flip()
