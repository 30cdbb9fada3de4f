"""Tells Home Assistant who spoke. It only publishes: with no subscription, nothing from the network can unlock."""

from __future__ import annotations

import json
import logging
import queue
import socket
import threading
import time
from contextlib import suppress
from typing import Any

from ..errors import UsageError, missing_extra
from ..store.audit import Entry
from .config import MqttConfig

VERDICTS = ["accept", "reject", "retry", "locked_out", "fault"]
FRESH_SECONDS = 2.0
KEEPALIVE_SECONDS = 10

log = logging.getLogger(__name__)


class Publisher:
    """A late event could set off an automation at the wrong time, and a broker that hangs delivers what it was sent
    when it wakes. So each event waits for the broker to answer, and is dropped if that takes over FRESH_SECONDS."""

    def __init__(self, config: MqttConfig, forgets_speaker: bool = False) -> None:
        """With `forgets_speaker`, an event that names nobody also clears the last speaker."""
        try:
            from paho.mqtt.client import Client
            from paho.mqtt.enums import CallbackAPIVersion
        except ImportError:
            raise missing_extra("MQTT", "mqtt") from None
        self._forgets_speaker = forgets_speaker
        self._config, self._topic = config, f"edge-spkr/{config.device_id}"
        self._waiting: queue.SimpleQueue[tuple[Entry, float, threading.Event]] = queue.SimpleQueue()
        self._connected, self._latest, self._was_answered = threading.Event(), threading.Event(), False
        self._latest.set()
        self._client = client = Client(CallbackAPIVersion.VERSION2)
        client.username_pw_set(config.username, config.password)
        if config.tls:
            try:
                client.tls_set(ca_certs=str(config.ca_file) if config.ca_file else None)
            except OSError as error:
                raise UsageError(f"cannot use mqtt.ca_file: {error}") from None
        client.will_set(f"{self._topic}/status", "offline", retain=True)
        client.reconnect_delay_set(1, 30)
        client.on_connect, client.on_disconnect = self._announce, self._lost
        client.on_connect_fail = lambda *_: log.warning(
            "MQTT: cannot reach %s, or its certificate is not trusted", config.host
        )
        client.connect_async(config.host, config.port or (8883 if config.tls else 1883), KEEPALIVE_SECONDS)
        client.loop_start()
        threading.Thread(target=self._send_fresh, daemon=True).start()

    def _lost(self, *_: Any) -> None:
        if not self._was_answered:
            log.warning(
                "MQTT: %s hung up without an answer. If that port is for TLS, set mqtt.tls = true", self._config.host
            )
        self._was_answered = False
        self._connected.clear()

    def _announce(self, client: Any, _data: Any, _flags: Any, reason: Any, _properties: Any) -> None:
        self._was_answered = True
        if reason.is_failure:
            log.warning("MQTT: the broker refused the connection: %s", reason)
            return
        client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        node = f"edge_spkr_{self._config.device_id}"
        device = {"identifiers": [node], "name": f"edge-spkr {self._config.device_id}"}
        # Only the last of these follows the connection. An entity that came back from being unavailable would show its
        # last accept again, and that sets off state triggers.
        entities: dict[str, dict[str, object]] = {
            "event": {"name": "Attempt", "state_topic": f"{self._topic}/event", "event_types": VERDICTS},
            "sensor": {
                "name": "Last speaker",
                "state_topic": f"{self._topic}/speaker",
                "value_template": "{{ value_json.name }}",
            },
            "binary_sensor": {
                "name": "Connected",
                "state_topic": f"{self._topic}/status",
                "device_class": "connectivity",
                "payload_on": "online",
                "payload_off": "offline",
            },
        }
        for component, entity in entities.items():
            described = json.dumps({**entity, "unique_id": f"{node}_{component}", "device": device})
            client.publish(f"{self._config.discovery_prefix}/{component}/{node}/config", described, retain=True)
        client.publish(f"{self._topic}/status", "online", retain=True)
        self._connected.set()

    def publish(self, entry: Entry) -> threading.Event:
        """Returns at once, with what is set when the event has been sent or dropped."""
        self._latest = done = threading.Event()
        self._waiting.put((entry, time.monotonic() + FRESH_SECONDS, done))
        return done

    @property
    def is_connected(self) -> bool:
        return self._connected.is_set()

    def _answers_by(self, deadline: float) -> bool:
        if time.monotonic() > deadline or not self._connected.wait(deadline - time.monotonic()):
            return False
        probe = self._client.publish(f"{self._topic}/status", "online", qos=1, retain=True)
        probe.wait_for_publish(max(deadline - time.monotonic(), 0.001))
        return probe.is_published()

    def _send_fresh(self) -> None:
        while True:
            entry, deadline, done = self._waiting.get()
            with suppress(RuntimeError, ValueError):  # paho's words for a lost connection and a full queue
                if self._answers_by(deadline):
                    if entry.verdict == "accept" or self._forgets_speaker:
                        self._client.publish(
                            f"{self._topic}/speaker", json.dumps({"name": entry.as_event()["name"]}), retain=True
                        )
                    event = json.dumps({"event_type": entry.verdict, **entry.as_event()})
                    self._client.publish(f"{self._topic}/event", event).wait_for_publish(FRESH_SECONDS)
            done.set()

    def close(self) -> None:
        """Waits for a last event, but not for paho's thread, which may be stuck connecting."""
        self._latest.wait(FRESH_SECONDS)
        self._was_answered = True
        self._client.publish(f"{self._topic}/status", "offline", retain=True)
        self._client.disconnect()
