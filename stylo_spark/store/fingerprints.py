"""Names for cached files, made from whatever their contents depend on."""

from hashlib import sha256


def fingerprint(*parts: object) -> str:
    """Hashes the parts, which must be bytes, or have a repr that is the same in every process."""
    digest = sha256()
    for part in parts:
        data = part if isinstance(part, bytes) else repr(part).encode("utf-8", "backslashreplace")
        digest.update(len(data).to_bytes(8, "little") + data)
    return digest.hexdigest()[:24]
