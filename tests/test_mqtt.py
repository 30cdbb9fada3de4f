"""Against a broker of the tests' own."""

import json
import signal
import time
from dataclasses import replace
from hashlib import sha256

import pytest

from edge_spkr import EdgeSpkrError
from edge_spkr.lock.home_assistant import HomeAssistant
from edge_spkr.lock.mqtt import Publisher, try_broker
from edge_spkr.store.audit import Entry
from support.sound_server import wait_until


def test_discovery_and_events_survive_a_broker_restart(broker):
    publisher = Publisher(broker.config())
    for name in ("Zoë/#", "{{ 1 + 1 }}"):
        client, heard = broker.watch()
        wait_until(lambda heard=heard: heard.get("edge-spkr/door/status") == "online")
        discovered = json.loads(heard["homeassistant/event/edge_spkr_door/config"])
        publisher.publish(Entry(1.0, "lock", name, "accept", "match", 9.0, 5.0, 0.4))
        wait_until(lambda heard=heard: "edge-spkr/door/event" in heard)
        event = json.loads(heard[discovered["state_topic"]])
        assert event["name"] == name and event["event_type"] in discovered["event_types"] and "score" not in event
        assert json.loads(heard["edge-spkr/door/speaker"]) == {"name": name}
        assert not any("availability" in described for described in heard.values())  # coming back would replay it
        assert broker.log.read_text().count("Received SUBSCRIBE") == 1  # the watcher's: the lock takes no orders
        client.disconnect()
        broker.stop()
        publisher.publish(Entry.note("lock", "fault", "nobody hears this")).wait()
        broker.start()
    publisher.close()


@pytest.mark.parametrize(("wrong", "warning"), [({"password": "guess"}, "refused"), ({"trusting": "other"}, "trusted")])
def test_a_wrong_password_or_certificate_is_reported(broker, caplog, wrong, warning):
    publisher = Publisher(broker.config(**wrong))
    wait_until(lambda: warning in caplog.text)
    publisher.close()
    assert "PUBLISH" not in broker.log.read_text()


def test_an_accept_that_a_hung_broker_would_deliver_late_is_dropped(broker):
    publisher, (client, heard) = Publisher(broker.config()), broker.watch()
    wait_until(lambda: publisher.is_connected and "edge-spkr/door/status" in heard)
    broker.process.send_signal(signal.SIGSTOP)
    assert publisher.publish(Entry(time.time(), "lock", "ann", "accept", "match")).wait(10)
    broker.process.send_signal(signal.SIGCONT)
    publisher.publish(Entry.note("lock", "fault", "the next one"))
    wait_until(lambda: "the next one" in heard.get("edge-spkr/door/event", ""))
    assert "ann" not in heard["edge-spkr/door/speaker"] and broker.log.read_text().count("'edge-spkr/door/event'") == 2
    publisher.close()
    client.disconnect()


def test_plain_mqtt_to_a_tls_port_is_reported(broker, caplog):
    publisher = Publisher(replace(broker.config(), tls=False, ca_file=None))
    wait_until(lambda: "set mqtt.tls = true" in caplog.text)
    publisher.close()


def test_home_assistant_sees_a_lock_that_takes_no_orders(broker):
    def value(topic):
        return wait_until(lambda: heard.pop(f"edge-spkr/door/{topic}", None))

    secret, enrolled, (client, heard) = "a secret of enough length", {"ann"}, broker.watch()
    lock = HomeAssistant(replace(broker.config(), secret=secret), enrolled.__contains__)
    assert [value(topic) for topic in ("open", "locked_out", "microphone_fault")] == ["OFF"] * 3
    described = [json.loads(text) for topic, text in dict(heard).items() if topic.endswith("/config")]
    assert len({each["unique_id"] for each in described}) == 8 and "command_topic" not in str(described)
    lock.state("open", True)
    lock.bell()
    assert value("open") == "ON" and json.loads(value("bell"))["event_type"] == "ring"
    lock.visit(Entry(1.0, "lock", "ann", "reject", "other_voice", likely="bob"))
    event = json.loads(text := value("visit"))
    assert (event["event_type"], event["name"], event["likely"]) == ("refused", None, "bob")
    inner = sha256(f"{secret}edge-spkr/door/visit{text[:-66]}".encode()).hexdigest()
    assert event["signature"] == sha256(f"{secret}{inner}".encode()).hexdigest()
    assert value("speaker") == '{"name": null}'
    lock.attempt(Entry(1.0, "lock", "ann", "accept", "match"))
    assert value("speaker") == '{"name": "ann"}'
    enrolled.clear()
    assert value("speaker") == '{"name": null}'
    assert broker.log.read_text().count("Received SUBSCRIBE") == 1  # the watcher's
    lock.publisher.close()
    client.disconnect()


def test_trying_the_broker_names_the_fault_and_publishes_nothing(broker):
    assert try_broker(broker.config()).startswith("signed in")
    plain = replace(broker.config(), tls=False, ca_file=None)
    wrong = {"refused": broker.config("guess"), "certificate": broker.config(trusting="other"), "mqtt.tls": plain}
    for cause, config in wrong.items():
        with pytest.raises(EdgeSpkrError, match=cause):
            try_broker(config)
    assert "PUBLISH" not in broker.log.read_text()
