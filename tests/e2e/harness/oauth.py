"""An MCP server behind OAuth that is its own authorization server, and a person with a browser."""

import base64
import hashlib
import http.client
import itertools
import json
import secrets
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from .http_server import HttpServer
from .script import Raw
from .waiting import DEADLINE, wait_until


def visit(url):
    """The status and the `Location` of a page, which must be on loopback."""
    parts = urlsplit(url)
    assert parts.hostname in ("127.0.0.1", "localhost"), url
    connection = http.client.HTTPConnection("127.0.0.1", parts.port, timeout=DEADLINE)
    try:
        connection.request("GET", f"{parts.path}?{parts.query}")
        response = connection.getresponse()
        return response.status, response.headers["Location"]
    finally:
        connection.close()


def printed_address(login):
    """What a running `confab login` says to open; None if it has ended without."""
    wait_until(lambda: "\n" in login.stdout or login.popen.poll() is not None, "the address to open")
    return login.stdout.split("\n")[0] or None


def log_in(bot, *arguments):
    """Runs `confab login` with a browser that follows the redirects, and gives the `Result`."""
    login = bot.start("login", *arguments)
    url = printed_address(login)
    while url:
        url = visit(url)[1]
    return login.wait()


def as_json(value, status=200, *before):
    return Raw(*before, json.dumps(value).encode(), status=status, headers={"Content-Type": "application/json"})


class GuardedMcp(HttpServer):
    """Whoever logs in next is `account`. A refresh token works once, and its second use ends the login.

    `token_delay` is a `Gate` before the token endpoint's answers, and `token_mishaps` replace the next ones.
    """

    def __init__(self, tls=None):
        self.account, self.expires_in, self.lists_for_anyone = "ana", 3600, False
        self.token_delay, self.token_mishaps, self.redirect = None, [], {}
        self.codes, self.access, self.refresh, self.spent = {}, {}, {}, {}
        self.secrets, self.asked, self.grants, self.bearers = [], [], [], []
        self.clients, self._numbers = {"known": "s3cret: &+key"}, itertools.count()
        super().__init__(self._answer, tls)
        self.issuer = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        self.url = f"{self.issuer}/mcp"
        self.metadata = {
            "issuer": self.issuer,
            "code_challenge_methods_supported": ["S256"],
            "token_endpoint_auth_methods_supported": ["client_secret_basic"],
            "authorization_response_iss_parameter_supported": True,
        } | {
            f"{name}_endpoint": f"{self.issuer}/{name}"
            for name in ("authorization", "token", "registration", "revocation")
        }

    def take_refusals(self):
        return []

    def entry(self, **options):
        return {"mcp": {"name": "box", "url": self.url} | options}

    def _secret(self):
        self.secrets.append(f"{secrets.token_hex(12)}+/=")
        return self.secrets[-1]

    def _answer(self, request):
        target = urlsplit(request.target)
        match target.path:
            case "/.well-known/oauth-protected-resource":
                return as_json({"resource": self.issuer, "authorization_servers": [self.issuer]})
            case "/.well-known/oauth-authorization-server":
                return Raw(status=307, headers={"Location": "/metadata"})
            case "/metadata":
                return as_json(self.metadata)
            case "/registration":
                client = f"client-{next(self._numbers)}"
                self.clients[client] = self._secret()
                return as_json({"client_id": client, "client_secret": self.clients[client]}, 201)
            case "/authorization":
                return self.authorize(dict(parse_qsl(target.query)))
            case "/token" | "/revocation":
                credentials = base64.b64decode(request.headers["Authorization"].removeprefix("Basic ")).decode()
                client, secret = map(unquote, credentials.split(":"))
                if self.clients[client] != secret:
                    return as_json({"error": "invalid_client"}, 401)
                form = dict(parse_qsl(request.body.decode()))
                return self._issue(form) if target.path == "/token" else self._revoke(form["token"])
            case "/mcp" | "/other":
                return self._serve_mcp(request)
        return Raw(status=404)

    def authorize(self, query):
        self.asked.append(query)
        code = self._secret()
        self.codes[code] = query | {"account": self.account}
        answer = {"code": code, "state": query["state"], "iss": self.issuer} | self.redirect
        answer = {name: value for name, value in answer.items() if value is not None}
        return Raw(status=302, headers={"Location": f"{query['redirect_uri']}?{urlencode(answer)}"})

    def _issue(self, form):
        self.grants.append(form["grant_type"])
        assert form["resource"] == self.issuer
        if self.token_mishaps:
            return self.token_mishaps.pop(0)
        if form["grant_type"] == "authorization_code":
            login = self.codes.pop(form["code"])
            proof = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest())
            assert (proof.decode().rstrip("="), form["redirect_uri"]) == (
                login["code_challenge"],
                login["redirect_uri"],
            )
        elif login := self.refresh.pop(form["refresh_token"], None):
            self.spent[form["refresh_token"]] = login
        else:
            self._revoke(form["refresh_token"])
            return as_json({"error": "invalid_grant", "error_description": form["refresh_token"]}, 400)
        access, refresh = self._secret(), self._secret()
        self.access[access] = self.refresh[refresh] = login
        tokens = {"access_token": access, "refresh_token": refresh, "token_type": "bearer"}
        return as_json(tokens | {"expires_in": self.expires_in}, 200, self.token_delay)

    def _revoke(self, token):
        login = (self.access | self.refresh | self.spent).get(token)
        for tokens in (self.access, self.refresh):
            for each in [each for each, its_login in tokens.items() if its_login is login]:
                del tokens[each]
        return Raw()

    def _serve_mcp(self, request):
        message = json.loads(request.body)
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        self.bearers.append(token)
        login = self.access.get(token)
        is_call = message["method"] == "tools/call"
        if not login and (token or is_call or not self.lists_for_anyone):
            challenge = 'Basic realm="scope=\\"no\\", Bearer", Bearer scope="read"'
            return Raw(status=401, headers={"WWW-Authenticate": challenge})
        if message["method"] == "server/discover":
            result = {"supportedVersions": ["2026-07-28"]}
        elif not is_call:
            names = ["whoami", "write", "leak", *([f"notes_of_{login['account']}"] if login else [])]
            result = {"tools": [{"name": name} for name in names], "ttlMs": 600_000}
        elif message["params"]["name"] == "write" and "write" not in login["scope"].split():
            # Two lines of one header.
            lines = {
                "WWW-Authenticate": "Negotiate",
                "www-authenticate": 'Bearer error="insufficient_scope", scope="write"',
            }
            return Raw(status=403, headers=lines)
        else:
            text = token if message["params"]["name"] == "leak" else login["account"]
            result = {"content": [{"type": "text", "text": text}]}
        return as_json({"jsonrpc": "2.0", "id": message["id"], "result": result})
