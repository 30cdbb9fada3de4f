"""Tells Home Assistant who spoke. It only publishes: with no subscription, nothing from the network can unlock."""

from __future__ import annotations

import json
import logging
from typing import Any

from ..errors import UsageError, missing_extra
from ..store.audit import Entry
from .config import MqttConfig

VERDICTS = ["accept", "reject", "retry", "locked_out", "fault"]
log = logging.getLogger(__name__)


class Publisher:
    """The network is handled on paho's own thread. Events are dropped while the broker is away, since a late one could
    set off an automation at the wrong time."""

    def __init__(self, config: MqttConfig) -> None:
        try:
            from paho.mqtt.client import Client
            from paho.mqtt.enums import CallbackAPIVersion
        except ImportError:
            raise missing_extra("MQTT", "mqtt") from None
        self._config, self._topic = config, f"edge-spkr/{config.device_id}"
        self._client = client = Client(CallbackAPIVersion.VERSION2)
        client.username_pw_set(config.username, config.password)
        if config.tls:
            try:
                client.tls_set(ca_certs=str(config.ca_file) if config.ca_file else None)
            except OSError as error:
                raise UsageError(f"cannot use mqtt.ca_file: {error}") from None
        client.will_set(f"{self._topic}/status", "offline", retain=True)
        client.reconnect_delay_set(1, 30)
        client.on_connect = self._announce
        client.on_connect_fail = lambda *_: log.warning(
            "MQTT: cannot reach %s, or its certificate is not trusted", config.host
        )
        client.connect_async(config.host, config.port or (8883 if config.tls else 1883))
        client.loop_start()

    def _announce(self, client: Any, _data: Any, _flags: Any, reason: Any, _properties: Any) -> None:
        if reason.is_failure:
            log.warning("MQTT: the broker refused the connection: %s", reason)
            return
        node = f"edge_spkr_{self._config.device_id}"
        device = {"identifiers": [node], "name": f"edge-spkr {self._config.device_id}"}
        entities: dict[str, dict[str, object]] = {
            "event": {"name": "Attempt", "state_topic": f"{self._topic}/event", "event_types": VERDICTS},
            "sensor": {
                "name": "Last speaker",
                "state_topic": f"{self._topic}/speaker",
                "value_template": "{{ value_json.name }}",
            },
        }
        for component, entity in entities.items():
            described = {
                **entity,
                "unique_id": f"{node}_{component}",
                "device": device,
                "availability_topic": f"{self._topic}/status",
            }
            client.publish(
                f"{self._config.discovery_prefix}/{component}/{node}/config", json.dumps(described), retain=True
            )
        client.publish(f"{self._topic}/status", "online", retain=True)

    def publish(self, entry: Entry) -> None:
        if self._client.is_connected():
            self._client.publish(f"{self._topic}/event", json.dumps({"event_type": entry.verdict, **entry.as_event()}))
            if entry.verdict == "accept":
                self._client.publish(f"{self._topic}/speaker", json.dumps({"name": entry.name}))

    def close(self) -> None:
        """Does not wait for paho's thread, which may be stuck connecting."""
        self._client.publish(f"{self._topic}/status", "offline", retain=True)
        self._client.disconnect()
