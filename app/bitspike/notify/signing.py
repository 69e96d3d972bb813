"""Signatures as Standard Webhooks specifies them."""

import base64
import hmac
from collections.abc import Sequence


def signing_key(secret: str) -> bytes:
    try:
        key = base64.b64decode(secret.removeprefix("whsec_"), validate=True)
    except ValueError:
        key = b""
    if not 24 <= len(key) <= 64:
        raise ValueError("a secret is whsec_ followed by 24 to 64 random bytes in base64")
    return key


def webhook_headers(
    message_id: str, body: bytes, secrets: Sequence[str], now: float
) -> dict[str, str]:
    """For one attempt: receivers refuse an old timestamp, so a retry is signed afresh."""
    timestamp = str(int(now))
    headers = {"webhook-id": message_id, "webhook-timestamp": timestamp}
    content = f"{message_id}.{timestamp}.".encode() + body
    digests = [hmac.digest(signing_key(secret), content, "sha256") for secret in secrets]
    if digests:
        headers["webhook-signature"] = " ".join(
            f"v1,{base64.b64encode(digest).decode()}" for digest in digests
        )
    return headers
