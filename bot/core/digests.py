"""Short digests that name things. They are stored, so what they return must never change."""

import hashlib


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def digest(value: object) -> str:
    return digest_of(repr(value).encode())
