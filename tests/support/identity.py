"""An OIDC provider on 127.0.0.1: its discovery document, its key, and tokens signed with it."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

AUDIENCE = "endoparse"


def new_key():
    return rsa.generate_private_key(65537, 2048)


class IdentityProvider(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.issuer, self.key = f"http://127.0.0.1:{self.server_port}", new_key()
        public = jwt.algorithms.RSAAlgorithm.to_jwk(self.key.public_key(), as_dict=True)
        self.documents = {
            "/.well-known/openid-configuration": {"jwks_uri": f"{self.issuer}/keys"},
            "/keys": {"keys": [public | {"kid": "1", "use": "sig"}]},
        }
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def token(self, roles, key=None, algorithm="RS256", **claims):
        usual = {"iss": self.issuer, "aud": AUDIENCE, "sub": "user-1", "exp": time.time() + 3600}
        claims = usual | {"realm_access": {"roles": list(roles)}} | claims
        key = None if algorithm == "none" else key or self.key
        return jwt.encode(claims, key, algorithm, {"kid": "1"})

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(self.server.documents[self.path]).encode())

    def log_message(self, *_):
        pass
