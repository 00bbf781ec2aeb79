"""The services that give out Azure's OAuth tokens: Entra ID, and the two for managed identities.

The client id picks a token's fate. "brief" gets one that promises a second, though a slow request
may use it later, and "revoked" one that is good for two requests. "roleless" has no right to any
data, "reader" none to write, "unassigned" is not an identity of this machine, and "updating" finds
the instance service away. A token of "guest" is for another tenant than the account's.
"""

import secrets
import time
from dataclasses import dataclass

from service import Refusal, Reply, Request, json_reply

TENANT = "test-tenant"
CLIENT_SECRET = "test~secret+&=1"
ASSERTION = "test-federated-token"
IDENTITY_HEADER = "test-identity-header"
RESOURCE = "https://storage.azure.com"


@dataclass
class Token:
    client: str
    uses_left: float


def require(condition: bool, status: int, error: str, description: str) -> None:
    if not condition:
        raise Refusal(json_reply({"error": error, "error_description": description}, status))


class Entra:
    def __init__(self) -> None:
        self.tokens: dict[str, Token] = {}

    def answer(self, request: Request) -> Reply | None:
        """None if the request is for none of these services."""
        if request.path.endswith("/oauth2/v2.0/token") and request.method == "POST":
            return self.application(request)
        if request.path == "/metadata/identity/oauth2/token":
            require(request.header("Metadata") == "true", 400, "invalid_request", "No header")
            return self.managed_identity(request, "2018-02-01")
        if request.path == "/msi/token":
            given = request.header("X-IDENTITY-HEADER")
            require(given == IDENTITY_HEADER, 401, "unauthorized", f"Bad header {given}")
            return self.managed_identity(request, "2019-08-01")
        return None

    def use(self, text: str) -> str | None:
        """The client that a token belongs to, while it is good."""
        token = self.tokens.get(text)
        if not token or token.uses_left < 1:
            return None
        token.uses_left -= 1
        return token.client

    def issue(self, client: str) -> tuple[str, int]:
        text, lifetime = "token-" + secrets.token_hex(600), 1 if client == "brief" else 3599
        uses = 2 if client == "revoked" else float("inf")
        self.tokens[text] = Token(client, uses)
        return text, lifetime

    def application(self, request: Request) -> Reply:
        form = request.form
        require(request.path.split("/")[1] == TENANT, 400, "invalid_request",
                "AADSTS90002: Tenant not found.\r\nTrace ID: 1")
        require(form.get("grant_type") == "client_credentials", 400, "unsupported_grant_type", "")
        require(form.get("scope") == RESOURCE + "/.default", 400, "invalid_scope", "AADSTS70011")
        if form.get("client_assertion_type", "").endswith(":client-assertion-type:jwt-bearer"):
            proof, expected = form.get("client_assertion"), ASSERTION
        else:
            proof, expected = form.get("client_secret"), CLIENT_SECRET
        # The real service does not echo the proof, but a client must be safe from one that does.
        require(proof == expected, 401, "invalid_client", f"AADSTS7000215: Invalid secret {proof}")
        token, lifetime = self.issue(form["client_id"])
        return json_reply({"token_type": "Bearer", "access_token": token, "expires_in": lifetime})

    def managed_identity(self, request: Request, version: str) -> Reply:
        query = request.query
        client = query.get("client_id", "system")
        require(query.get("api-version") == version and query.get("resource") == RESOURCE, 400,
                "invalid_request", "Bad version or resource")
        require(client != "unassigned", 400, "invalid_request", "Identity not found")
        require(client != "updating", 410, "gone", "The service is being updated")
        token, lifetime = self.issue(client)
        return json_reply({"access_token": token, "expires_on": str(int(time.time()) + lifetime)})
