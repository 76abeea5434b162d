"""Counts over MQTT, with availability and Home Assistant discovery."""

import ssl
import threading
import time
from contextlib import suppress
from typing import Any
from urllib.parse import unquote, urlsplit

import orjson
from paho.mqtt.client import MQTT_ERR_SUCCESS, Client, MQTTMessageInfo
from paho.mqtt.enums import CallbackAPIVersion

from edge_smmr.camera.outputs.home_assistant import discovery, slug
from edge_smmr.camera.result import Layout, Result, iso_time, rounded
from edge_smmr.camera.secrets import escape_password, expand, redact
from edge_smmr.camera.settings import MqttSettings
from edge_smmr.console import Occasional
from edge_smmr.errors import InputError

_PORTS = {"mqtt": 1883, "mqtts": 8883}
_KEEPALIVE = 30
_SOONEST = 0.5  # seconds between messages, even when the status keeps changing
_PATIENCE = 3.0  # for the broker, at the start of a recording and at the end


class Mqtt:
    def __init__(self, settings: MqttSettings, layout: Layout) -> None:
        self._settings, self._layout = settings, layout
        self._name = redact(settings.url or "")
        if any(
            set("+#\0") & set(prefix)
            for prefix in (settings.topic_prefix, settings.discovery_prefix)
        ):
            raise InputError("An MQTT prefix cannot hold + or #. Remove them.")
        self._topic = f"{settings.topic_prefix}/{slug(layout.name)}"
        self._sent_at, self._sent_state = float("-inf"), ("", False)
        self._sending: MQTTMessageInfo | None = None
        self._unsent: Result | None = None
        self._connected = threading.Event()
        self._complaints = Occasional()
        self._client = client = Client(CallbackAPIVersion.VERSION2)
        address = self._log_in()
        client.will_set(f"{self._topic}/availability", "offline", qos=1, retain=True)
        client.on_connect, client.on_message = self._on_connect, self._on_message
        client.on_connect_fail = self._on_connect_fail
        client.on_disconnect = lambda *_: self._connected.clear()
        client.reconnect_delay_set(1, 8)
        client.connect_async(*address, keepalive=_KEEPALIVE)
        client.loop_start()
        if not layout.is_live:  # a short recording would be over before the broker answered
            self._connected.wait(_PATIENCE)

    def write(self, result: Result) -> None:
        self._unsent = result
        is_news = (result.status, bool(result.alert)) != self._sent_state
        wait = min(_SOONEST, self._settings.interval) if is_news else self._settings.interval
        if time.monotonic() - self._sent_at < wait or not self._connected.is_set():
            return
        # paho's queue has no bound, so nothing joins it until the last message has left.
        sending = self._sending
        with suppress(RuntimeError):  # it was lost with the connection
            if sending and sending.rc == MQTT_ERR_SUCCESS and not sending.is_published():
                return
        self._publish(result)

    def close(self) -> None:
        if self._connected.is_set():
            if self._unsent:
                self._publish(self._unsent)
            goodbye = self._client.publish(
                f"{self._topic}/availability", "offline", qos=1, retain=True
            )
            with suppress(RuntimeError):
                goodbye.wait_for_publish(_PATIENCE)
        self._client.disconnect()

    def _publish(self, result: Result) -> None:
        self._sent_at, self._sent_state = time.monotonic(), (result.status, bool(result.alert))
        state = {
            "timestamp": iso_time(result.clock),
            **result.counts_json(),
            "smoothed": rounded(result.smoothed),
        }
        state |= {"alert": result.alert} if self._layout.has_alert else {}
        # Not retained: a late subscriber must not take an old count for the present one.
        self._sending, self._unsent = (
            self._client.publish(f"{self._topic}/state", orjson.dumps(state)),
            None,
        )

    def _log_in(self) -> tuple[str, int]:
        """Set up credentials and TLS, and give the broker's host and port."""
        settings = self._settings
        try:
            url = urlsplit(escape_password(expand(settings.url or "")))
            address = (url.hostname or "", url.port or _PORTS[url.scheme])
        except InputError:
            raise
        except (KeyError, ValueError):
            address = ("", 0)
        if not address[0] or url.scheme not in _PORTS:
            raise InputError(
                f"{self._name} is not a broker's address. Write mqtt://host or mqtts://host:port."
            )
        username = expand(settings.username or "") or unquote(url.username or "")
        if username:
            self._client.username_pw_set(
                username, expand(settings.password or "") or unquote(url.password or "")
            )
        if url.scheme == "mqtts":
            try:
                self._client.tls_set_context(ssl.create_default_context(cafile=settings.ca_file))
            except OSError as error:
                raise InputError(
                    f"Cannot read the certificates in {settings.ca_file}. Check mqtt.ca_file."
                ) from error
        elif settings.ca_file:
            raise InputError(
                "mqtt.ca_file is set, but the address is not encrypted. Start it with mqtts://."
            )
        return address

    def _on_connect(self, client: Client, _: Any, flags: Any, reason: Any, properties: Any) -> None:
        if reason.is_failure:
            self._complaints.warn(
                "%s refused us: %s. Check the user name and password.", self._name, reason
            )
            return
        if self._settings.discovery:
            client.subscribe(f"{self._settings.discovery_prefix}/status")
            self._announce()
        client.publish(f"{self._topic}/availability", "online", retain=True)
        self._sending, self._sent_at = None, float("-inf")
        self._connected.set()

    def _on_connect_fail(self, *_: Any) -> None:
        self._complaints.warn(
            "Cannot reach %s. Check its address and, with TLS, its certificate. "
            "Still counting, and trying again.",
            self._name,
        )

    def _on_message(self, client: Client, _: Any, message: Any) -> None:
        if message.payload == b"online":  # Home Assistant has restarted
            self._announce()

    def _announce(self) -> None:
        topic = (
            f"{self._settings.discovery_prefix}/device/edge_smmr_{slug(self._layout.name)}/config"
        )
        message = discovery(self._layout, self._topic, self._settings.interval)
        self._client.publish(topic, orjson.dumps(message), retain=True)
