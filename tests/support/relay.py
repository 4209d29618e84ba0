"""A link between a connector and its server, which a test can cut at an exact moment."""

import select
import socket
import socketserver
import threading
from contextlib import suppress


class Relay(socketserver.ThreadingTCPServer):
    """While `is_down`, it ends each connection. It calls `on_answer` before passing one on."""

    daemon_threads = True

    def __init__(self, system):
        super().__init__(("127.0.0.1", 0), None)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self._target = ("127.0.0.1", system.settings["port"])
        self.is_down, self.on_answer = False, lambda: None

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def finish_request(self, caller, _):
        with suppress(OSError), socket.create_connection(self._target) as server:
            while True:
                source = select.select([caller, server], [], [])[0][0]
                if self.is_down or not (content := source.recv(2**16)):
                    return
                if source is server:
                    self.on_answer()
                (caller if source is server else server).sendall(content)
