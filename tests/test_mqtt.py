"""Against a mosquitto of the tests' own, on loopback, with a password and TLS."""

import getpass
import json
import os
import socket
import subprocess

import pytest

from edge_spkr.lock.config import MqttConfig
from edge_spkr.lock.mqtt import Publisher
from edge_spkr.store.audit import Entry
from support.needs import need_module, need_program
from support.sound_server import wait_until


class Broker:
    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.folder, self.port = folder, probe.getsockname()[1]
        self.log = folder / "log"
        for name in ("server", "other"):
            files = ["-keyout", folder / f"{name}.key", "-out", folder / f"{name}.pem"]
            subject = ["-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1"]
            subprocess.run(["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", *files, *subject], check=True)
        subprocess.run(["mosquitto_passwd", "-b", "-c", folder / "passwords", "door", "secret"], check=True)
        (folder / "conf").write_text(
            f"user {getpass.getuser()}\nlistener {self.port} 127.0.0.1\npassword_file {folder}/passwords\n"
            f"certfile {folder}/server.pem\nkeyfile {folder}/server.key\nlog_type all\n"
        )
        self.start()

    def start(self):
        with self.log.open("w") as log:
            self.process = subprocess.Popen(["mosquitto", "-c", self.folder / "conf"], stderr=log)
        wait_until(lambda: "running" in self.log.read_text())

    def stop(self):
        self.process.kill()
        self.process.wait()

    def config(self, password="secret", trusting="server"):
        return MqttConfig("127.0.0.1", self.port, "door", password, tls=True, ca_file=self.folder / f"{trusting}.pem")

    def watch(self):
        """Returns a client, and the latest message on each topic."""
        paho, heard = need_module("paho.mqtt.client"), {}
        client = paho.Client(paho.CallbackAPIVersion.VERSION2, "watcher")
        client.username_pw_set("door", "secret")
        client.tls_set(str(self.folder / "server.pem"))
        client.on_message = lambda _, __, message: heard.update({message.topic: message.payload.decode()})
        client.connect("127.0.0.1", self.port)
        client.subscribe("#")
        client.loop_start()
        return client, heard


@pytest.fixture
def broker(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:/usr/sbin")
    need_program("mosquitto", "mosquitto_passwd", "openssl")
    need_module("paho.mqtt")
    started = Broker(tmp_path)
    yield started
    started.stop()


def test_discovery_and_events_survive_a_broker_restart(broker):
    publisher = Publisher(broker.config())
    for name in ("Zoë/#", "{{ 1 + 1 }}"):
        client, heard = broker.watch()
        wait_until(lambda heard=heard: heard.get("edge-spkr/door/status") == "online")
        discovered = json.loads(heard["homeassistant/event/edge_spkr_door/config"])
        publisher.publish(Entry(1.0, "lock", name, "accept", "match", 9.0, 5.0, 0.4))
        wait_until(lambda heard=heard: "edge-spkr/door/speaker" in heard)
        event = json.loads(heard[discovered["state_topic"]])
        assert event["name"] == name and event["event_type"] in discovered["event_types"] and "score" not in event
        assert broker.log.read_text().count("Received SUBSCRIBE") == 1  # the watcher's: the lock takes no orders
        client.disconnect()
        broker.stop()
        publisher.publish(Entry.note("lock", "fault", "nobody hears this"))
        broker.start()
    publisher.close()


@pytest.mark.parametrize(("wrong", "warning"), [({"password": "guess"}, "refused"), ({"trusting": "other"}, "trusted")])
def test_a_wrong_password_or_certificate_is_reported(broker, caplog, wrong, warning):
    publisher = Publisher(broker.config(**wrong))
    wait_until(lambda: warning in caplog.text)
    publisher.close()
    assert "PUBLISH" not in broker.log.read_text()
