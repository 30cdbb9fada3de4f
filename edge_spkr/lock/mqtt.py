"""Tells Home Assistant who spoke. It only publishes: with no subscription, nothing from the network can unlock."""

from __future__ import annotations

import json
import logging
import queue
import socket
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from hashlib import sha256
from typing import Any, NamedTuple

from ..errors import EdgeSpkrError, UsageError, missing_extra
from ..store.audit import Entry
from .config import MqttConfig

VERDICTS = ["accept", "reject", "retry", "locked_out", "fault"]
FRESH_SECONDS = 2.0
KEEPALIVE_SECONDS = 10
_UNANSWERED = "hung up without an answer. If that port is for TLS, set mqtt.tls = true"

log = logging.getLogger(__name__)


class Entity(NamedTuple):
    component: str
    topic: str  # under the device's
    description: dict[str, object]
    # Not for events: one that came back from being unavailable would show its last again, and set off state triggers.
    follows_connection: bool = False


class _Event(NamedTuple):
    topic: str
    content: Mapping[str, object]
    deadline: float
    done: threading.Event


def signed(topic: str, event: Mapping[str, object], secret: str) -> str:
    """The signature comes last, and covers the topic and all before it. Home Assistant's templates have no HMAC."""
    start = json.dumps({**event, "signature": ""}).removesuffix('"}')
    inner = sha256((secret + topic + start).encode()).hexdigest()
    return start + sha256((secret + inner).encode()).hexdigest() + '"}'


def _client(config: MqttConfig) -> Any:
    try:
        from paho.mqtt.client import Client
        from paho.mqtt.enums import CallbackAPIVersion
    except ImportError:
        raise missing_extra("MQTT", "mqtt") from None
    client = Client(CallbackAPIVersion.VERSION2)
    client.username_pw_set(config.username, config.password)
    if config.tls:
        try:
            client.tls_set(ca_certs=str(config.ca_file) if config.ca_file else None)
        except OSError as error:
            raise UsageError(f"cannot use mqtt.ca_file: {error}") from None
    return client


def try_broker(config: MqttConfig) -> str:
    """It publishes nothing, so a running lock's status stays as it is."""
    client, answers, deadline = _client(config), list[Any](), time.monotonic() + KEEPALIVE_SECONDS
    client.on_connect = lambda _client, _data, _flags, reason, _properties: answers.append(reason)
    try:
        client.connect(*config.address, KEEPALIVE_SECONDS)
        while not (answers or time.monotonic() > deadline or client.loop(1)):
            pass
        client.disconnect()
    except (OSError, ValueError) as error:
        raise EdgeSpkrError(f"cannot reach {config.host}: {error}") from None
    if not answers:
        raise EdgeSpkrError(f"{config.host} {_UNANSWERED}")
    if answers[0].is_failure:
        raise EdgeSpkrError(f"the broker refused the connection: {answers[0]}")
    return f"signed in to {config.host}"


class Publisher:
    """A late event could set off an automation at the wrong time, and a broker that hangs delivers what it was sent
    when it wakes. So each event waits for the broker to answer, and is dropped if that takes over FRESH_SECONDS."""

    def __init__(
        self,
        config: MqttConfig,
        forgets_speaker: bool = False,
        is_enrolled: Callable[[str], bool] = lambda name: True,
        entities: Sequence[Entity] = (),
    ) -> None:
        """With `forgets_speaker`, an event that names nobody also clears the last speaker."""
        self._forgets_speaker, self._is_enrolled, self._entities = forgets_speaker, is_enrolled, entities
        self._config, self._topic = config, f"edge-spkr/{config.device_id}"
        self._waiting: queue.SimpleQueue[_Event | None] = queue.SimpleQueue()
        self._connected, self._latest, self._was_answered = threading.Event(), threading.Event(), False
        self._latest.set()
        self._retained, self._retaining = dict[str, str](), threading.Lock()
        self._client = client = _client(config)
        self._show_speaker(None)
        client.will_set(f"{self._topic}/status", "offline", retain=True)
        client.reconnect_delay_set(1, 30)
        client.on_connect, client.on_disconnect = self._announce, self._lost
        client.on_connect_fail = lambda *_: log.warning(
            "MQTT: cannot reach %s, or its certificate is not trusted", config.host
        )
        client.connect_async(*config.address, KEEPALIVE_SECONDS)
        client.loop_start()
        threading.Thread(target=self._send_fresh, daemon=True).start()

    def _lost(self, *_: Any) -> None:
        if not self._was_answered:
            log.warning("MQTT: %s %s", self._config.host, _UNANSWERED)
        self._was_answered = False
        self._connected.clear()

    def _discovery(self) -> dict[str, str]:
        node, prefix = f"edge_spkr_{self._config.device_id}", self._config.discovery_prefix
        device = {"identifiers": [node], "name": f"edge-spkr {self._config.device_id}"}
        speaker: dict[str, object] = {"name": "Last speaker", "value_template": "{{ value_json.name }}"}
        connected = {"device_class": "connectivity", "payload_on": "online", "payload_off": "offline"}
        own = [
            Entity("event", "event", {"name": "Attempt", "event_types": VERDICTS}),
            Entity("sensor", "speaker", speaker, follows_connection=self._forgets_speaker),
            Entity("binary_sensor", "status", {"name": "Connected", **connected}),
        ]
        messages = {}
        for entity in (*own, *self._entities):
            label = "" if entity in own else f"_{entity.topic}"
            described = {
                **entity.description,
                "state_topic": f"{self._topic}/{entity.topic}",
                "unique_id": f"{node}_{entity.component}{label}",
                "device": device,
            }
            if entity.follows_connection:
                described["availability_topic"] = f"{self._topic}/status"
            messages[f"{prefix}/{entity.component}/{node}{label}/config"] = json.dumps(described)
        return messages

    def _announce(self, client: Any, _data: Any, _flags: Any, reason: Any, _properties: Any) -> None:
        self._was_answered = True
        if reason.is_failure:
            log.warning("MQTT: the broker refused the connection: %s", reason)
            return
        client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with self._retaining:
            for topic, payload in (self._discovery() | self._retained).items():
                client.publish(topic, payload, retain=True)
            client.publish(f"{self._topic}/status", "online", retain=True)
            self._connected.set()

    def retain(self, topic: str, payload: str) -> None:
        """A state. It is sent when it changes, and again with each connection."""
        topic = f"{self._topic}/{topic}"
        with self._retaining:
            if self._retained.get(topic) != payload and self.is_connected:
                self._client.publish(topic, payload, retain=True)
            self._retained[topic] = payload

    def _show_speaker(self, name: object) -> None:
        self._speaker = name
        self.retain("speaker", json.dumps({"name": name}))

    def send(self, topic: str, event: Mapping[str, object]) -> threading.Event:
        """Returns at once, with what is set when the event has been sent or dropped."""
        self._latest = done = threading.Event()
        self._waiting.put(_Event(topic, event, time.monotonic() + FRESH_SECONDS, done))
        return done

    def publish(self, entry: Entry) -> threading.Event:
        return self.send("event", {"event_type": entry.verdict, **entry.as_event()})

    @property
    def is_connected(self) -> bool:
        return self._connected.is_set()

    def _answers_by(self, deadline: float) -> bool:
        if time.monotonic() > deadline or not self._connected.wait(deadline - time.monotonic()):
            return False
        probe = self._client.publish(f"{self._topic}/status", "online", qos=1, retain=True)
        probe.wait_for_publish(max(deadline - time.monotonic(), 0.001))
        return probe.is_published()

    def _next_event(self) -> _Event | None:
        while True:
            with suppress(queue.Empty):
                return self._waiting.get(timeout=FRESH_SECONDS)
            with suppress(EdgeSpkrError):
                if isinstance(self._speaker, str) and not self._is_enrolled(self._speaker):
                    self._show_speaker(None)

    def _send_fresh(self) -> None:
        while event := self._next_event():
            with suppress(RuntimeError, ValueError):  # paho's words for a lost connection and a full queue
                if self._answers_by(event.deadline):
                    if event.topic == "event" and (event.content["name"] or self._forgets_speaker):
                        self._show_speaker(event.content["name"])
                    topic, secret = f"{self._topic}/{event.topic}", self._config.secret
                    payload = signed(topic, event.content, secret) if secret else json.dumps(event.content)
                    self._client.publish(topic, payload).wait_for_publish(FRESH_SECONDS)
            event.done.set()

    def close(self) -> None:
        """Waits for a last event, but not for paho's thread, which may be stuck connecting."""
        self._latest.wait(FRESH_SECONDS)
        self._waiting.put(None)
        self._was_answered = True
        self._show_speaker(None)
        with suppress(RuntimeError, ValueError):
            self._client.publish(f"{self._topic}/status", "offline", retain=True).wait_for_publish(FRESH_SECONDS)
        self._client.disconnect()
