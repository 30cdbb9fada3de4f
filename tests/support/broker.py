"""A mosquitto of the tests' own, on loopback, with a password and TLS."""

import getpass
import socket
import subprocess

from edge_spkr.lock.config import MqttConfig
from support.needs import need_module
from support.sound_server import wait_until


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Broker:
    def __init__(self, folder):
        self.folder, self.port, self.log = folder, free_port(), folder / "log"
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
