"""A private certificate authority, and a proxy for HTTPS."""

import base64
import select
import socket
import ssl
import subprocess

from .http_server import TcpServer, read_request


class Authority:
    """Keeps its files in `folder`; `ca_file` is its own certificate."""

    def __init__(self, folder):
        self._folder = folder
        self.ca_file = self._certify("ca", f"/CN=Test CA {folder.name}")

    def server_context(self, names="IP:127.0.0.1,DNS:localhost"):
        """For a server's `tls`, with a certificate that is valid for `names`."""
        extensions = ("-addext", f"subjectAltName={names}", "-addext", "basicConstraints=CA:FALSE")
        certificate = self._certify("server", "/CN=Test server", "-CA", "ca.pem", "-CAkey", "ca.key", *extensions)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, certificate.with_suffix(".key"))
        return context

    def _certify(self, name, subject, *arguments):
        key = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc", "-keyout", f"{name}.key")
        command = ["openssl", "req", "-x509", "-days", "2", "-subj", subject, *key, "-out", f"{name}.pem", *arguments]
        subprocess.run(command, cwd=self._folder, check=True, capture_output=True)
        return self._folder / f"{name}.pem"


class ConnectProxy(TcpServer):
    """Tunnels to `port` on loopback and nowhere else. With `credentials` (USER:PASSWORD) it demands them."""

    def __init__(self, port, credentials=None):
        self.requests = []
        self._target = port
        self._authorization = credentials and "Basic " + base64.b64encode(credentials.encode()).decode()
        super().__init__(self._tunnel)
        self.url = f"http://127.0.0.1:{self.port}"

    def _tunnel(self, connection):
        client = connection.socket
        with client.makefile("rb") as stream:
            request = read_request(stream, connection)
        self.requests.append(request)
        if request.method != "CONNECT" or not request.target.endswith(f":{self._target}"):
            return client.sendall(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n")
        if request.headers.get("Proxy-Authorization") != self._authorization:
            return client.sendall(b"HTTP/1.1 407 Proxy Authentication Required\r\nContent-Length: 0\r\n\r\n")
        with socket.create_connection(("127.0.0.1", self._target)) as upstream:
            client.sendall(b"HTTP/1.1 200 Connection established\r\n\r\n")
            other = {client: upstream, upstream: client}
            while True:
                for ready in select.select(list(other), [], [])[0]:
                    if not (data := ready.recv(65536)):
                        return None
                    other[ready].sendall(data)
