"""An HTTP server on loopback that gives set answers and notes what it is asked."""

from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread


class WebServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.answers = {}
        self.asked = []
        self.posted = {}

    def put(self, path, body=b"", status=200, **headers):
        """`body` is bytes, or an iterable of them to stream. Returns the URL."""
        self.answers[path] = (status, headers, body)
        return self.url + path


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        status, headers, body = self.server.answers.get(self.path, (404, {}, b""))
        if isinstance(body, bytes):
            headers, body = {"content_length": len(body)} | headers, [body]
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name.replace("_", "-"), str(value))
            self.end_headers()
            self.wfile.writelines(body)

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        self.server.posted.setdefault(self.path, []).append((dict(self.headers), body))
        self.do_GET()

    def log_message(self, *_):
        pass


@contextmanager
def web_server():
    with WebServer() as server:
        (thread := Thread(target=server.serve_forever, args=(0.01,))).start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()
