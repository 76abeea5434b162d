"""Each track's speed, by a straight line through its latest places on the ground."""

from collections import deque
from math import dist, hypot, sqrt

from edge_smmr.arrays import Size
from edge_smmr.counting.ground import Ground
from edge_smmr.counting.sightings import PERSON
from edge_smmr.counting.tracks import Track

# Seconds that a speed is taken over. People cover little ground, and sway as they go.
_WALKING, _DRIVING = 2.4, 1.0
_FEWEST, _SHORTEST = 4, 0.35  # sightings, and the share of those seconds
# A speed is doubtful when its standard error is over this share of it, and these metres a second.
_DOUBTFUL, _STANDING = 0.25, 0.12
_JITTER = 0.5  # pixels; far away, even this much is metres
_FASTEST = 70.0  # metres a second
_EDGE = 2  # pixels; a box that the frame cuts does not move with its object
_REBASE = 60.0  # seconds, after which running sums are made afresh, to keep their precision


class _Path:
    """A least-squares fit over a sliding window, by running sums."""

    __slots__ = ("origin", "samples", "sums")

    def __init__(self, origin: float) -> None:
        self.origin = origin
        self.samples: deque[tuple[float, float, float]] = deque()  # time, east, north
        self.sums = (0.0,) * 7

    def add(self, time: float, east: float, north: float, window: float) -> None:
        samples = self.samples
        if time - self.origin > _REBASE:
            self.origin, self.sums = time, (0.0,) * 7
            for sample in samples:
                self._weigh(1, *sample)
        samples.append((time, east, north))
        self._weigh(1, time, east, north)
        while time - samples[0][0] > window + 1e-4:
            self._weigh(-1, *samples.popleft())

    def velocity(self) -> tuple[float, float, float]:
        """Metres a second, the variance of places about the line, and the times' sum of squares."""
        n, (t, tt, x, y, tx, ty, squares) = len(self.samples), self.sums
        spread = max(tt - t * t / n, 1e-9)
        speed = hypot(tx - t * x / n, ty - t * y / n) / spread
        residual = squares - (x * x + y * y) / n - speed * speed * spread
        return speed, max(residual, 0) / (2 * n - 4), spread

    def _weigh(self, sign: int, time: float, east: float, north: float) -> None:
        (t, tt, x, y, tx, ty, squares), time = self.sums, time - self.origin
        signed = sign * time
        self.sums = (
            *(t + signed, tt + signed * time, x + sign * east, y + sign * north),
            *(tx + signed * east, ty + signed * north),
            squares + sign * (east * east + north * north),
        )


class Speedometer:
    def __init__(self, ground: Ground, size: Size) -> None:
        self._ground, self._size = ground, size
        self._paths: dict[int, _Path] = {}

    def __call__(self, time: float, track: Track) -> float | None:
        """In km/h. None for a short or doubtful track."""
        x, y, _, _, _, box, _ = track.sighting
        if box:
            left, top, width, height = box
            y = top + height
            if min(left, self._size[0] - left - width, self._size[1] - y) < _EDGE:
                return None
        place, nearer = self._ground.place(x, y), self._ground.place(x, y + _JITTER)
        if not (place and nearer):
            return None
        path = self._paths.get(track.number) or self._paths.setdefault(track.number, _Path(time))
        window = _WALKING if track.label == PERSON else _DRIVING
        path.add(time, *place, window)
        if len(path.samples) < _FEWEST or time - path.samples[0][0] < _SHORTEST * window - 1e-4:
            return None
        speed, variance, spread = path.velocity()
        error = sqrt((variance + dist(place, nearer) ** 2) / spread)
        is_sure = error <= max(_DOUBTFUL * speed, _STANDING) and speed < _FASTEST
        return round(36 * speed) / 10 if is_sure else None

    def forget(self, number: int) -> None:
        self._paths.pop(number, None)
