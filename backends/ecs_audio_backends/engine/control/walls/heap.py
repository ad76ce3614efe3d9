"""A search's binary heap of corners, with the nearest on top. Places in it are counted from 1."""

from ...dialect import logic
from ...rows.walls import Search


@logic
def push(search: Search, corner: int) -> None:
    """Puts a corner in the heap, or moves it up now that it is nearer."""
    heap = search.heap
    places = search.heap_places
    distances = search.distances
    place = places[corner]
    # `heap_places` is never cleared, so a place counts only if the heap agrees.
    if not (1 <= place <= search.heap_size and heap[place - 1] == corner):
        search.heap_size += 1
        place = search.heap_size
    while place > 1 and distances[heap[(place >> 1) - 1]] > distances[corner]:
        heap[place - 1] = heap[(place >> 1) - 1]
        places[heap[place - 1]] = place
        place >>= 1
    heap[place - 1] = corner
    places[corner] = place


@logic
def pop(search: Search) -> int:
    """Takes out the nearest corner."""
    heap = search.heap
    places = search.heap_places
    distances = search.distances
    search.heap_size -= 1
    size = search.heap_size
    place = 1
    nearest = heap[0]
    last = heap[size]
    while 2 * place <= size:
        child = 2 * place
        child += int(distances[heap[child]] < distances[heap[child - 1]])
        if child > size or distances[heap[child - 1]] >= distances[last]:
            break
        heap[place - 1] = heap[child - 1]
        places[heap[place - 1]] = place
        place = child
    heap[place - 1] = last
    places[last] = place
    return int(nearest)


@logic
def nearest_distance(search: Search) -> float:
    """That of the corner on top. The search has passed every place that is nearer."""
    return float(search.distances[search.heap[0]])
