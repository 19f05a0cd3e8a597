"""A TCP proxy on loopback that plays a network cable."""

import contextlib
import socket
import socketserver
import threading


class Cable(socketserver.ThreadingTCPServer):
    """`target` is a port on loopback or the path of a socket."""

    daemon_threads = True
    request_queue_size = 256

    def __init__(self, target):
        super().__init__(("127.0.0.1", 0), _Line)
        self.target = target
        self.port = self.server_address[1]
        self.sockets = set()
        self.refusing = False
        self.flowing = threading.Event()
        self.flowing.set()

    def pull(self):
        """Nothing passes and nobody is told. What was under way arrives once it is mended."""
        self.flowing.clear()

    def reset(self):
        """Every connection ends, and so does each new one."""
        self.refusing = True
        for end in list(self.sockets):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def mend(self):
        self.refusing = False
        self.flowing.set()


class _Line(socketserver.BaseRequestHandler):
    def handle(self):
        cable, near = self.server, self.request
        by_port = isinstance(cable.target, int)
        near.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with socket.socket(socket.AF_INET if by_port else socket.AF_UNIX) as far:
            cable.sockets |= {near, far}
            with contextlib.suppress(OSError):
                if not cable.refusing:
                    far.connect(("127.0.0.1", cable.target) if by_port else str(cable.target))
                    back = threading.Thread(target=self._carry, args=(far, near), daemon=True)
                    back.start()
                    self._carry(near, far)
                    back.join()
            cable.sockets -= {near, far}

    def _carry(self, source, sink):
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                self.server.flowing.wait()
                sink.sendall(data)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)


@contextlib.contextmanager
def cabled(target):
    with Cable(target) as cable:
        threading.Thread(target=cable.serve_forever, args=(0.2,), daemon=True).start()
        try:
            yield cable
        finally:
            cable.mend()
            cable.reset()
            cable.shutdown()
