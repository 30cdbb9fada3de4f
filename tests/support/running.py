"""An edge-spkr command in the background, with its output at hand."""

import subprocess
import sys
import threading

from support.sound_server import wait_until


class Running:
    def __init__(self, *arguments):
        command = [sys.executable, "-m", "edge_spkr", *map(str, arguments)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        self.process, self.lines, self._read = subprocess.Popen(command, text=True, **pipes), [], 0
        self._reader = threading.Thread(target=lambda: [self.lines.append(line) for line in self.process.stdout])
        self._reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self._reader.join()
        self.process.communicate()
        print("".join(self.lines))

    def expect(self, *texts):
        """The next line that holds one of the texts."""

        def found():
            while self._read < len(self.lines):
                self._read += 1
                if any(text in self.lines[self._read - 1] for text in texts):
                    return self.lines[self._read - 1]

        return wait_until(found)
