"""The services that give out Google's access tokens, as part of gcs.py.

    POST /token       OAuth: a refresh token, or a service account's signed assertion
    POST /v1/token    the Security Token Service: a subject token, or a refresh token
    POST /v1/projects/-/serviceAccounts/EMAIL:generateAccessToken
    GET  /computeMetadata/...   the metadata server, whose account is "machine"
    GET  /subject     another provider, which vouches for "federated" to the bearer of CI_TOKEN
    PUT  /keys/ID     makes known a service account's public key: its modulus, in hex

The refresh token of the account NAME is refresh-secret-NAME, and its subject token is
subject-secret-NAME. The tokens of "brief" work twice, though they promise an hour, and those of
"fleeting" promise a second, though a slow request may use them later. "reader" may not act as a
service account.
"""

import base64
import hashlib
import json
import re
import secrets
import time
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from service import Refusal, Reply, Request, json_reply, text_reply

CLIENT_ID, CLIENT_SECRET = "client", "client-secret"
CI_TOKEN = "ci-secret-token"
AUDIENCE = "https://oauth2.googleapis.com/token"
PLATFORM_SCOPE = "https://www.googleapis.com/auth/cloud-platform"
IAM_SCOPE = "https://www.googleapis.com/auth/iam"
STORAGE_SCOPE = "https://www.googleapis.com/auth/devstorage.read_write"
GRANT = "urn:ietf:params:oauth:grant-type:"
SHA256_DIGEST_INFO = bytes.fromhex("3031300d060960864801650304020105000420")


def require(condition: Any, error: str, description: str) -> None:
    if not condition:
        raise Refusal(json_reply({"error": error, "error_description": description}, 400))


def decode_segment(segment: str) -> bytes:
    require(re.fullmatch(r"[\w-]+", segment), "invalid_grant", "Not base64url.")
    return base64.urlsafe_b64decode(segment + "==")


def is_signed(text: str, signature: bytes, modulus: int) -> bool:
    """RSA with PKCS#1 v1.5 padding and SHA-256."""
    tail = b"\0" + SHA256_DIGEST_INFO + hashlib.sha256(text.encode()).digest()
    padded = b"\1" + tail.rjust((modulus.bit_length() + 7) // 8 - 2, b"\xff")
    return pow(int.from_bytes(signature, "big"), 65537, modulus) == int.from_bytes(padded, "big")


def account_in(token: str, kind: str) -> str:
    """The refusal repeats the token, as a careless server might."""
    require(token.startswith(f"{kind}-secret-"), "invalid_grant", f"Bad token {token}.")
    return token.removeprefix(f"{kind}-secret-")


@dataclass
class Token:
    account: str
    scopes: list[str]
    uses: float


class Logins:
    def __init__(self) -> None:
        self.tokens: dict[str, Token] = {}
        self.moduli: dict[str, int] = {}

    def __call__(self, request: Request) -> Reply:
        match request.method, request.path.split("/")[1:]:
            case "POST", ["token"]:
                return json_reply(self.oauth(request.form))
            case "POST", ["v1", "token"]:
                return json_reply(self.exchange(request))
            case "POST", ["v1", "projects", "-", "serviceAccounts", action]:
                return self.impersonate(request, action.removesuffix(":generateAccessToken"))
            case "GET", ["computeMetadata", "v1", "instance", "service-accounts", _, "token"]:
                return self.metadata(request)
            case "GET", ["subject"] if request.header("authorization") == f"Bearer {CI_TOKEN}":
                return json_reply({"value": "subject-secret-federated"})
            case "PUT", ["keys", key_id]:
                self.moduli[key_id] = int(request.body, 16)
                return Reply()
        return text_reply("Not Found", 404)

    def issue(self, account: str, scope: str = PLATFORM_SCOPE) -> dict[str, Any]:
        text = f"access-secret-{secrets.token_hex(8)}"
        seconds = 1 if account == "fleeting" else 3599
        uses = 2 if account == "brief" else float("inf")
        self.tokens[text] = Token(account, scope.split(), uses)
        return {"access_token": text, "expires_in": seconds, "token_type": "Bearer"}

    def bearer(self, request: Request, *scopes: str) -> str | None:
        token = self.tokens.get(request.header("authorization").removeprefix("Bearer "))
        if not token or not token.uses:
            return None
        token.uses -= 1
        return token.account if set(scopes) & set(token.scopes) else None

    def storage_account(self, request: Request) -> str | None:
        return self.bearer(request, STORAGE_SCOPE, PLATFORM_SCOPE)

    def oauth(self, form: dict[str, str]) -> dict[str, Any]:
        if form.get("grant_type") == GRANT + "jwt-bearer":
            claims = self.verify(form["assertion"])
            return self.issue(claims["iss"].partition("@")[0], claims["scope"])
        require(form.get("grant_type") == "refresh_token", "unsupported_grant_type", "Bad grant.")
        require((form.get("client_id"), form.get("client_secret")) == (CLIENT_ID, CLIENT_SECRET),
                "invalid_client", "The OAuth client was not found.")
        return self.issue(account_in(form["refresh_token"], "refresh"))

    def verify(self, assertion: str) -> Any:
        head, body, signature = map(decode_segment, assertion.split("."))
        header, claims = json.loads(head), json.loads(body)
        modulus = self.moduli.get(header.get("kid"))
        require(header["alg"] == "RS256" and modulus
                and is_signed(assertion.rpartition(".")[0], signature, modulus),
                "invalid_grant", "Invalid JWT Signature.")
        require(claims["aud"] == AUDIENCE and abs(claims["iat"] - time.time()) < 300
                and 0 < claims["exp"] - claims["iat"] <= 3600, "invalid_grant", "Invalid JWT.")
        return claims

    def exchange(self, request: Request) -> dict[str, Any]:
        form = request.form
        pair = base64.b64encode(f"{CLIENT_ID}:{CLIENT_SECRET}".encode()).decode()
        has_client = request.header("authorization") == f"Basic {pair}"
        if form.get("grant_type") == "refresh_token":
            require(has_client, "invalid_client", "The client is not authenticated.")
            return self.issue(account_in(form["refresh_token"], "refresh"))
        require(form.get("grant_type") == GRANT + "token-exchange" and form.get("scope")
                and form.get("requested_token_type", "").endswith(":access_token")
                and form.get("subject_token_type") and form.get("audience"),
                "invalid_request", "A parameter is missing.")
        options = json.loads(unquote(form.get("options", "{}")))
        require("/workforcePools/" not in form["audience"] or has_client
                or "userProject" in options, "invalid_request", "A user project is required.")
        return self.issue(account_in(form["subject_token"], "subject"), form["scope"])

    def impersonate(self, request: Request, email: str) -> Reply:
        if self.bearer(request, PLATFORM_SCOPE, IAM_SCOPE) in (None, "reader"):
            return json_reply({"error": {"code": 403, "status": "PERMISSION_DENIED", "message":
                                         "Permission iam.serviceAccounts.getAccessToken denied"}},
                              403)
        issued = self.issue(email.partition("@")[0], " ".join(request.json()["scope"]))
        expiry = time.gmtime(time.time() + issued["expires_in"])
        return json_reply({"accessToken": issued["access_token"],
                           "expireTime": time.strftime("%Y-%m-%dT%H:%M:%SZ", expiry)})

    def metadata(self, request: Request) -> Reply:
        flavor = {"Metadata-Flavor": "Google"}
        if request.header("metadata-flavor") != "Google":
            return text_reply("Missing Metadata-Flavor header.", 403, flavor)
        return json_reply(self.issue("machine"), headers=flavor)
