"""One camera over MQTT: its state, its availability and its entry in Home Assistant."""

import os
import threading
import time
from contextlib import suppress

import orjson
from paho.mqtt.client import MQTT_ERR_SUCCESS, MQTTMessageInfo

from edge_smmr.camera.outputs.broker import PATIENCE, Broker
from edge_smmr.camera.outputs.home_assistant import discovery, removals, slug
from edge_smmr.camera.result import Layout, Result, iso_time, rounded
from edge_smmr.camera.settings import MqttSettings
from edge_smmr.errors import InputError

_SOONEST = 0.5  # seconds between messages, even when the status keeps changing
_CLAIM_SECONDS = 0.5  # for another holder of the name to speak up


def topic_of(settings: MqttSettings, name: str) -> str:
    return f"{settings.topic_prefix}/{slug(name)}"


def _urgent(result: Result) -> list[object]:
    """What is sent as soon as it changes."""
    return [result.status, *map(bool, result.alerts.values())]


class Presence:
    """Keeps an availability topic `online`, also after the will of a dead connection."""

    def __init__(self, broker: Broker, topic: str, is_online: bool) -> None:
        self._broker, self._topic, self._is_online = broker, topic, is_online
        broker.on_connect.append(self._repeat)
        broker.listen(topic, lambda payload: self._repeat() if payload == b"offline" else None)

    def set_online(self, is_online: bool) -> None:
        self._is_online = is_online
        self._repeat()

    def close(self) -> None:
        was_online, self._is_online = self._is_online, False
        if was_online:
            self._broker.say_offline(self._topic)

    def _repeat(self) -> None:
        if self._is_online:
            self._broker.client.publish(self._topic, "online", retain=True)


class Mqtt:
    """Two cameras under one name would mix their totals. So each claims its name on connecting,
    and publishes only if nobody answers with a higher claim; one that is publishing outranks all.
    """

    def __init__(self, broker: Broker, settings: MqttSettings, name: str, layout: Layout) -> None:
        self._broker, self._settings, self._name, self._layout = broker, settings, name, layout
        self._topic = topic_of(settings, name)
        self._config = f"{settings.discovery_prefix}/device/edge_smmr_{slug(name)}/config"
        self._presence = Presence(broker, f"{self._topic}/availability", is_online=False)
        self._id, self._is_holder, self._is_outranked = os.urandom(8).hex(), False, False
        self._is_closed, self._settled = False, threading.Event()
        self._announced = b""  # the retained discovery message, which may be an earlier run's
        self._sent_at, self._sent_state = float("-inf"), list[object]()
        self._sending: MQTTMessageInfo | None = None
        self._newest: Result | None = None
        broker.on_connect.append(self._on_connect)
        broker.listen(f"{self._topic}/claim", self._on_claim)
        if settings.discovery:
            broker.listen(self._config, self._on_config)
            broker.listen(f"{settings.discovery_prefix}/status", self._on_home_assistant)

    def write(self, result: Result, picture: object) -> None:
        if self._newest is None and not self._layout.is_live:
            self._settled.wait(PATIENCE)  # a short recording would be over before it connected
        if self._is_outranked:
            raise InputError(
                f"Another camera is publishing as {self._name} on {self._broker.name}, and two "
                "would mix their totals. Stop that one, or choose another --name."
            )
        self._newest = result
        for event in result.events if self._can_publish() else ():
            told = {"timestamp": iso_time(result.clock or 0, "milliseconds"), **event.to_dict()}
            self._broker.client.publish(f"{self._topic}/events", orjson.dumps(told))
        is_news = _urgent(result) != self._sent_state
        wait = min(_SOONEST, self._settings.interval) if is_news else self._settings.interval
        if time.monotonic() - self._sent_at < wait or not self._can_publish():
            return
        # paho's queue has no bound, so nothing joins it until the last message has left.
        sending = self._sending
        with suppress(RuntimeError):  # it was lost with the connection
            if sending and sending.rc == MQTT_ERR_SUCCESS and not sending.is_published():
                return
        self._publish(result)

    def close(self) -> None:
        if self._newest and self._can_publish():
            self._publish(self._newest)
        self._is_closed, self._is_holder = True, False
        self._presence.close()

    def _can_publish(self) -> bool:
        return self._is_holder and self._broker.connected.is_set()

    def _publish(self, result: Result) -> None:
        self._sent_at, self._sent_state = time.monotonic(), _urgent(result)
        state = {"timestamp": iso_time(result.clock or 0), **result.counts_to_dict()}
        state["smoothed"] = rounded(result.smoothed)
        state |= result.totals_to_dict()
        # Not retained: a late subscriber must not take an old count for the present one.
        self._sending = self._broker.client.publish(f"{self._topic}/state", orjson.dumps(state))

    def _claim(self) -> bytes:
        return f"{int(self._is_holder)} {self._id}".encode()

    def _on_connect(self) -> None:
        self._sending, self._sent_at = None, float("-inf")
        if self._is_closed:
            return
        self._broker.client.publish(f"{self._topic}/claim", self._claim())
        timer = threading.Timer(_CLAIM_SECONDS, self._take_name)
        timer.daemon = True
        timer.start()

    def _on_claim(self, claim: bytes) -> None:
        if claim[2:] == self._id.encode() or self._is_outranked or self._is_closed:
            return
        if claim < self._claim():
            self._broker.client.publish(f"{self._topic}/claim", self._claim())
        else:
            self._is_outranked, self._is_holder = True, False
            self._presence.set_online(False)

    def _take_name(self) -> None:
        if not (self._is_outranked or self._is_closed):
            self._announce()
            self._presence.set_online(True)
            self._is_holder = True
        self._settled.set()

    def _on_config(self, message: bytes) -> None:
        self._announced = message

    def _on_home_assistant(self, status: bytes) -> None:
        if status == b"online" and self._is_holder:  # it has restarted
            self._announce()

    def _announce(self) -> None:
        if not self._settings.discovery:
            return
        interval, will = self._settings.interval, self._broker.availability
        message = discovery(self._name, self._layout, self._topic, will, interval)
        if gone := removals(self._announced, message):
            first = message | {"components": message["components"] | gone}
            self._broker.client.publish(self._config, orjson.dumps(first), retain=True)
        self._broker.client.publish(self._config, orjson.dumps(message), retain=True)
