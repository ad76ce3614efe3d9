"""The ways by which sound gets through a tile map.

From the bottom up:

    grid, lines, sides      tiles, the thickness of a straight line, and the places that one in a wall counts as at
    window, heap, sweep,    the shortest routes from a listener to every vertex near it
    search
    taut, routes, detours   one route to a voice, and those that pass an obstacle on its other side
    listener                keeps the window and the searches on a listener that moves
    tracing, paths          the lines and routes to one voice, and the share of each
    ways                    when a voice is traced again
    level                   the game's units and axes
"""
