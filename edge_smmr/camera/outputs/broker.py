"""One connection to an MQTT broker, which any number of cameras share."""

import os
import ssl
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from edge_smmr.camera.settings import MqttSettings
from edge_smmr.console import Occasional
from edge_smmr.errors import InputError
from edge_smmr.sources.urls import expand, parse_address

_PORTS = {"mqtt": 1883, "mqtts": 8883}
_KEEPALIVE = 30
PATIENCE = 3.0  # seconds for the broker, at the start of a recording and at the end


class Broker:
    """`availability` is the topic of its last will. Listen, and then `connect`."""

    def __init__(self, settings: MqttSettings, availability: str) -> None:
        self._address = address = parse_address(settings.url or "", _PORTS, "mqtt://host:port")
        self.name, self.availability = address.name, availability
        self.connected = threading.Event()
        self.on_connect: list[Callable[[], None]] = []
        self._listeners: dict[str, list[Callable[[bytes], None]]] = {}
        self._complaints = Occasional()
        self._was_refused = self._is_closing = False
        # Under the same id, a new connection ends the old one, whose will so cannot come later.
        self.client = client = Client(
            CallbackAPIVersion.VERSION2, f"edge-smmr-{os.urandom(6).hex()}"
        )
        if username := expand(settings.username or "") or address.user:
            client.username_pw_set(username, expand(settings.password or "") or address.password)
        if address.scheme == "mqtts":
            client.tls_set_context(_tls_context(settings))
        elif settings.ca_file:
            raise InputError(
                "mqtt.ca_file is set, but the address is not encrypted. Start it with mqtts://."
            )
        client.will_set(availability, "offline", qos=1, retain=True)
        client.on_connect, client.on_message = self._on_connect, self._on_message
        client.on_connect_fail, client.on_disconnect = self._on_connect_fail, self._on_disconnect
        client.reconnect_delay_set(1, 8)

    def listen(self, topic: str, take: Callable[[bytes], None]) -> None:
        self._listeners.setdefault(topic, []).append(take)

    def connect(self) -> None:
        self.client.connect_async(self._address.host, self._address.port, keepalive=_KEEPALIVE)
        self.client.loop_start()

    def say_offline(self, topic: str) -> None:
        if self.connected.is_set():
            goodbye = self.client.publish(topic, "offline", qos=1, retain=True)
            with suppress(RuntimeError):  # it was lost with the connection
                goodbye.wait_for_publish(PATIENCE)

    def close(self) -> None:
        self._is_closing = True
        self.client.disconnect()

    def _on_connect(self, client: Client, _: Any, flags: Any, reason: Any, properties: Any) -> None:
        self._was_refused = reason.is_failure
        if reason.is_failure:
            self._complain(f"it refused us ({reason}). Check the user name and password")
            return
        client.subscribe([(topic, 0) for topic in self._listeners])
        self.connected.set()
        for greet in self.on_connect:
            greet()

    def _on_message(self, client: Client, _: Any, message: Any) -> None:
        for take in self._listeners.get(message.topic, ()):
            take(message.payload)

    def _on_connect_fail(self, *_: Any) -> None:
        self._complain(_explain(sys.exception()))  # paho calls this while it handles the error

    def _on_disconnect(self, *_: Any) -> None:
        if not (self.connected.is_set() or self._was_refused or self._is_closing):
            hints = {"mqtt": "If that port uses TLS, write mqtts://", "mqtts": _CLIENT_CERTIFICATE}
            self._complain(f"it closed the connection at once. {hints[self._address.scheme]}")
        self.connected.clear()

    def _complain(self, cause: str) -> None:
        self._complaints.warn(
            "Cannot use %s: %s. Still counting, and trying again.", self.name, cause
        )


_CLIENT_CERTIFICATE = "It may want a client certificate; let it take a password instead"
# By OpenSSL's verification codes.
_CERTIFICATE_REMEDIES = {
    9: "Check this machine's clock",
    10: "Renew it, or check this machine's clock",
    62: "Use the name that it was made for in the address",
    64: "Use the name that it was made for in the address",
}


def _explain(error: BaseException | None) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        usual = "Set mqtt.ca_file to the authority that signed it"
        remedy = _CERTIFICATE_REMEDIES.get(error.verify_code, usual)
        return f"its certificate fails ({error.verify_message.rstrip('.')}). {remedy}"
    if isinstance(error, ssl.SSLError | ConnectionResetError):
        return f"the TLS handshake failed ({error.strerror}). If that port is plain, write mqtt://"
    return f"{getattr(error, 'strerror', None) or error}. Check its address, and that it is running"


def _tls_context(settings: MqttSettings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
    except OSError as error:
        raise InputError(
            f"Cannot read the certificates in {settings.ca_file}. Check mqtt.ca_file."
        ) from error
    if settings.ca_file:
        # Python 3.13 would refuse an authority without key usage, as mosquitto's recipe makes.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context
