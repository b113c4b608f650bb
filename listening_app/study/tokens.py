"""Signed tokens that describe an enrolment, so that it can be deleted and later restored from its token.

A token is `PAYLOAD.SIGNATURE`, both in URL-safe Base64. Its holder can read the payload, so the payload omits
the seed, which determines the order of the clips. The seed is derived with the study's key instead. The
cell and the group are encrypted at a fixed width, with a one-time pad derived from the key and the nonce.
"""

import base64
import hashlib
import hmac
import json
import operator
import secrets
import struct
from dataclasses import dataclass
from typing import NamedTuple

SEED_BYTES = 6  # R and Excel represent integers of this size exactly.
ASSIGNMENT = struct.Struct(">IH")  # The cell id and the group number.


class Claims(NamedTuple):
    """The content of a token. Issued tokens fix the order of the fields: only append, with a default.

    `group_number` counts from 1 in the `groups` of the version's settings; 0 is no group.
    """

    code: str | None
    version_id: str
    consented_at: str
    adult: bool
    recruiter: dict[str, str] | None
    cell_id: int = 1
    group_number: int = 0


@dataclass(frozen=True)
class Credentials:
    """The claims of an enrolment, with the two tokens and the seed that are derived from them."""

    claims: Claims
    token: str
    limited_token: str
    seed: int


def issue_credentials(claims: Claims, key: str) -> Credentials:
    """Sign `claims` and a random nonce with `key`."""
    nonce, (*public_claims, cell_id, group_number) = secrets.token_urlsafe(12), claims
    assignment = _apply_pad(ASSIGNMENT.pack(cell_id, group_number), nonce, key).hex()
    payload = json.dumps([nonce, *public_claims, assignment], separators=(",", ":"), ensure_ascii=False)
    return Credentials(claims, *_derive_secrets(_encode_base64(payload.encode()), key))


def verify_token(token: str, key: str) -> Credentials | None:
    """Return the credentials that a full or limited `token` belongs to, or None if `key` did not sign it."""
    payload = token.partition(".")[0]
    full_token, limited_token, seed = _derive_secrets(payload, key)
    if not any(hmac.compare_digest(token.encode(), valid.encode()) for valid in (full_token, limited_token)):
        return None
    nonce, *claims = json.loads(base64.urlsafe_b64decode(payload + "=="))
    if len(claims) > Claims._fields.index("cell_id"):
        claims += ASSIGNMENT.unpack(_apply_pad(bytes.fromhex(claims.pop()), nonce, key))
    return Credentials(Claims(*claims), full_token, limited_token, seed)


def compute_fingerprint(text: str) -> str:
    """Return a one-way hash of `text`. That of a token identifies its listener in every copy of a study."""
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def compute_digest(key: str, purpose: str, text: str) -> bytes:
    """Return the HMAC-SHA256 of `text` under `key`. Digests for different `purpose`s are independent."""
    return hmac.digest(key.encode(), f"{purpose} {text}".encode(), "sha256")


def _apply_pad(data: bytes, nonce: str, key: str) -> bytes:
    """Encrypt or decrypt up to 32 bytes."""
    return bytes(map(operator.xor, data, compute_digest(key, "pad", nonce), strict=False))


def _derive_secrets(payload: str, key: str) -> tuple[str, str, int]:
    """Return the full token, the limited token and the seed. None reveals another."""
    full, limited, seed = (
        compute_digest(key, purpose, payload)[:18] for purpose in ("full", "limited", "seed")
    )
    return (
        f"{payload}.{_encode_base64(full)}",
        f"{payload}.{_encode_base64(limited)}",
        int.from_bytes(seed[:SEED_BYTES]),
    )


def _encode_base64(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")
