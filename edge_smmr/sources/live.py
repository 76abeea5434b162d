"""A live camera. A thread takes its packets as they come; the caller's decodes them, in order."""

import threading
import time
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from contextvars import copy_context

from edge_smmr.console import Occasional
from edge_smmr.errors import RunError
from edge_smmr.sources.device import Demand, Device, Shot, Unavailable
from edge_smmr.sources.frames import Frame, Pacer, is_large
from edge_smmr.sources.key_frames import Arrival, KeyFrameFilter
from edge_smmr.sources.timeline import Timeline

_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 3.0  # seconds before connecting again
_FIRST_PICTURE = 30.0  # seconds that a camera which answers may take to send a key frame
_OFFLINE_EVERY = 1.0  # seconds between the frames that say so
_POLL = 0.25
# Key frames in a row that give no picture alone. With intra refresh, none is a whole picture.
_MOST_BARREN = 2
_MOST_BYTES = 64 * 2**20  # of packets that wait


class LiveFrames:
    """Yields frames until `stop` is set, and picture-less ones while the camera is offline."""

    def __init__(self, device: Device, demand: Demand, stop: threading.Event) -> None:
        self._device, self._demand, self._stop = device, demand, stop
        self._changed, self._closing = threading.Condition(), threading.Event()
        self._started = time.monotonic()
        self._timeline = Timeline(self._started)
        self._waiting: deque[tuple[float, Arrival]] = deque()  # each with when it came
        self._bytes = self._received = self._dropped = self._barren = 0
        self._filter = KeyFrameFilter(demand)
        self._needs_key = self._has_picture = self._has_ended = False
        self._error: Exception | None = None
        self._complaints = Occasional()

    def __iter__(self) -> Generator[Frame, None, None]:
        reader = threading.Thread(
            target=copy_context().run, args=[self._read_for_ever], name="reader", daemon=True
        )
        reader.start()
        try:
            yield from self._frames()
        finally:
            self._closing.set()
            reader.join(1)  # so that a camera is released; a hung connection is left

    @property
    def patience(self) -> float:
        """Seconds of silence, after which this camera is offline."""
        return self._timeline.patience

    @property
    def _is_whole(self) -> bool:
        """A recording gives every frame, unless a rate was asked for."""
        return self._device.is_finite and not self._demand.is_rate_chosen

    def _frames(self) -> Iterator[Frame]:
        fps, last = self._demand.fps, float("-inf")
        pacers = {False: Pacer(fps), True: Pacer(self._demand.fps_when_large or fps)}
        shown = said_offline = self._started
        while not self._stop.is_set():
            arrival, now = self._take(), time.monotonic()
            for shot in self._decode(arrival) if arrival else ():
                assert arrival
                self._has_picture, shown, seconds = True, now, arrival.time + shot.delay
                is_due = pacers[is_large(shot.picture.size)]
                if seconds > last and (arrival.is_alone or self._is_whole or is_due(seconds)):
                    last, clock = seconds, self._clock(seconds, now)
                    index, dropped = arrival.number, self._dropped
                    yield Frame(index, seconds, shot.picture, clock, shot.is_damaged, None, dropped)
            if arrival is None and self._has_ended:
                return
            if self._is_offline(now, shown) and now - said_offline >= _OFFLINE_EVERY:
                said_offline = now
                self._timeline.begin_outage(now)
                last = max(last, self._timeline.time + now - self._timeline.arrival)
                yield Frame(self._received, last, None, time.time(), dropped=self._dropped)

    def _decode(self, arrival: Arrival) -> Sequence[Shot]:
        shots = arrival.packet.decode(arrival.is_alone)
        if arrival.is_alone:
            self._barren = 0 if any(not shot.is_damaged for shot in shots) else self._barren + 1
            if self._barren >= _MOST_BARREN:
                self._filter.within = 0
        return shots

    def _clock(self, seconds: float, now: float) -> float:
        """The wall clock's time for a frame, however long it was held up on the way."""
        if self._device.is_finite:
            return time.time() - now + self._started + seconds
        return time.time() - max(0, now - self._timeline.origin - seconds)

    def _is_offline(self, now: float, shown: float) -> bool:
        if not (self._has_picture or self._demand.wait):
            if now - self._started > _FIRST_PICTURE:
                raise RunError(
                    f"No picture from {self._device.name}: it sent no key frame in "
                    f"{_FIRST_PICTURE:.0f} s. Shorten its key frame interval."
                )
            return False
        patience = self._timeline.patience
        is_silent = now - self._timeline.arrival > patience
        return is_silent or now - shown > patience + self._demand.key_frames_within

    def _take(self) -> Arrival | None:
        with self._changed:
            if not self._waiting:
                self._changed.wait(_POLL)
            if self._waiting:
                arrival = self._waiting.popleft()[1]
                self._bytes -= arrival.packet.size
                return arrival
        if self._error:
            raise self._error
        return None

    def _put(self, arrival: Arrival, now: float) -> None:
        while self._device.is_finite and self._bytes > _MOST_BYTES / 8:
            if self._closing.wait(0.01):
                return
        with self._changed:
            self._waiting.append((now, arrival))
            self._bytes += arrival.packet.size
            is_late = now - self._waiting[0][0] > self._timeline.patience
            self._needs_key |= not self._device.is_finite and (is_late or self._bytes > _MOST_BYTES)
            if self._needs_key:
                self._skip_ahead()
            self._changed.notify()

    def _skip_ahead(self) -> None:
        """The counter cannot keep up. Drop all that comes before the newest key frame, or with
        none, until the next one."""
        keys = [n for n, (_, arrival) in enumerate(self._waiting) if arrival.packet.is_key]
        is_stale = keys == [0] and len(self._waiting) > 1
        for _ in range(keys[-1] if keys and not is_stale else len(self._waiting)):
            self._bytes -= self._waiting.popleft()[1].packet.size
            self._dropped += 1
        self._needs_key = not self._waiting

    def _read_for_ever(self) -> None:
        pause = _FIRST_PAUSE
        try:
            while not self._closing.is_set():
                before = self._received
                try:
                    self._read_connection()
                    if self._device.is_finite:
                        self._has_ended = True
                        return
                except Unavailable as fault:
                    if self._device.is_finite:
                        raise RunError(f"{self._device.name} broke off: {fault}.") from None
                    if not self._received:
                        self._report_absence(fault)
                was_working = self._received > before + 10
                pause = _FIRST_PAUSE if was_working else min(2 * pause, _LONGEST_PAUSE)
                self._closing.wait(pause)
        except Exception as error:  # the caller raises it
            self._error = error

    def _read_connection(self) -> None:
        self._timeline.reconnect()
        self._filter.reconnect()
        with closing(self._device.packets(self._demand)) as packets:
            for packet in packets:
                if self._closing.is_set():
                    return
                now = time.monotonic()
                arrival = Arrival(packet, self._received, self._timeline.place(packet.stamp, now))
                self._received += 1
                for chosen in [arrival] if self._is_whole else self._filter(arrival):
                    self._put(chosen, now)

    def _report_absence(self, fault: Unavailable) -> None:
        message = f"No picture from {self._device.name}: {fault}."
        if not self._demand.wait:
            raise RunError(message)
        self._complaints.warn("%s Still trying.", message)
