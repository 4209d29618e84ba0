"""Keycloak on 127.0.0.1, with a realm for each hospital that a test makes up."""

import os
import shutil
import uuid
from contextlib import suppress

import httpx
import pytest

from tests.support.processes import Process, free_port
from tests.support.servers import installed

CLIENT_ID, AUDIENCE, PASSWORD = "endoparse-page", "endoparse", "test-password"
GROUP_ROLES = {
    "Endoscopy reviewers": ["read", "review"],
    "Endoscopists": ["read_own", "review"],
    "Endoscopy rooms": ["read", "submit"],
    "Endoscopy admins": ["read", "admin"],
}


class Keycloak(Process):
    """It starts from a copy of the database that `tests/servers/install` made."""

    def __init__(self, folder):
        home, port = installed("keycloak"), free_port()
        shutil.copytree(home / "data" / "h2", folder / "h2")
        options = {
            "http-host": "127.0.0.1",
            "http-port": port,
            "http-enabled": "true",
            "hostname-strict": "false",
            # The default cache looks for other nodes on the network.
            "cache": "local",
            "db-url": f"jdbc:h2:file:{folder}/h2/keycloakdb;NON_KEYWORDS=VALUE",
        }
        command = [home / "bin/kc.sh", "start", "--optimized"]
        command += [f"--{name}={value}" for name, value in options.items()]
        java = {"JAVA_OPTS": "-Xmx512m -XX:+UseSerialGC -XX:TieredStopAtLevel=1"}
        super().__init__(command, folder / "keycloak.log", port, env=os.environ | java)
        self.url = f"http://127.0.0.1:{port}"

    def is_ready(self):
        with suppress(httpx.TransportError):
            return httpx.get(f"{self.url}/realms/master").is_success
        return False

    def administer(self, verb, path, body=None):
        form = {"grant_type": "password", "client_id": "admin-cli"}
        form |= {"username": "admin", "password": "admin"}
        with httpx.Client(base_url=self.url, timeout=120) as http:
            token = http.post("/realms/master/protocol/openid-connect/token", data=form).json()
            headers = {"Authorization": f"Bearer {token['access_token']}"}
            answer = http.request(verb, f"/admin/realms{path}", json=body, headers=headers)
        return answer.raise_for_status()


def user(username, given_name, family_name, *groups, staff_id=None):
    return {
        "id": str(uuid.uuid4()),
        "username": username,
        "enabled": True,
        "firstName": given_name,
        "lastName": family_name,
        "email": f"{username}@hospital.example",
        "groups": groups,
        "attributes": {"staff_id": [staff_id]} if staff_id else {},
        "credentials": [{"type": "password", "value": PASSWORD}],
    }


class Realm:
    """Set up as docs/guides/access.md says. Give `settings` to a `Serve` on the port `port`."""

    def __init__(self, keycloak, users, **options):
        self._keycloak, self._name, self.port = keycloak, uuid.uuid4().hex, free_port()
        self.subjects = {each["username"]: each["id"] for each in users}
        self.origin, self.issuer = keycloak.url, f"{keycloak.url}/realms/{self._name}"
        self.settings = {
            "port": self.port,
            "oidc_issuer": self.issuer,
            "oidc_audience": AUDIENCE,
            "oidc_client_id": CLIENT_ID,
            "oidc_group_roles": GROUP_ROLES,
            "oidc_staff_id_claim": "staff_id",
        }
        realm = {
            "realm": self._name,
            "displayName": "Test hospital",
            "enabled": True,
            # A refresh token is good for one use, which is the harder case for the page.
            "revokeRefreshToken": True,
            "passwordPolicy": "hashAlgorithm(pbkdf2-sha256) and hashIterations(1)",
            "groups": [{"name": name} for name in GROUP_ROLES],
            "clients": [_page_client(f"http://127.0.0.1:{self.port}/")],
            "users": users,
        }
        keycloak.administer("POST", "", realm | options)

    def sign_in(self, page, username):
        """Fills in Keycloak's form, which this Playwright page shows."""
        page.locator("#username").fill(username)
        page.locator("#password").fill(PASSWORD)
        page.locator("#kc-login").click()

    def change(self, **options):
        self._keycloak.administer("PUT", f"/{self._name}", options)

    def sessions(self, username):
        path = f"/{self._name}/users/{self.subjects[username]}/sessions"
        return self._keycloak.administer("GET", path).json()

    def end_sessions(self, username):
        self._keycloak.administer("POST", f"/{self._name}/users/{self.subjects[username]}/logout")


def _page_client(page_url):
    mappers = {
        "oidc-audience-mapper": {"included.custom.audience": AUDIENCE},
        "oidc-group-membership-mapper": {"claim.name": "groups", "full.path": "false"},
        "oidc-usermodel-attribute-mapper": {"claim.name": "staff_id", "user.attribute": "staff_id"},
    }
    return {
        "clientId": CLIENT_ID,
        "publicClient": True,
        "redirectUris": [page_url],
        "webOrigins": ["+"],
        "attributes": {"pkce.code.challenge.method": "S256", "post.logout.redirect.uris": "+"},
        "protocolMappers": [
            {
                "name": kind,
                "protocol": "openid-connect",
                "protocolMapper": kind,
                "config": config | {"access.token.claim": "true"},
            }
            for kind, config in mappers.items()
        ],
    }


@pytest.fixture(scope="session")
def keycloak(tmp_path_factory):
    with Keycloak(tmp_path_factory.mktemp("keycloak")) as running:
        yield running
