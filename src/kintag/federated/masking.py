"""Pairwise masks that cancel in a sum, and a sealed message from one site to the others."""

import hashlib
import secrets
from collections.abc import Mapping

import numpy as np
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from kintag.arrays import Array, FloatArray
from kintag.errors import KintagError

_BLOCK = 1 << 17  # bytes of mask made at a time, which stay in the cache
_NONCE = 12
_ZEROS = memoryview(bytes(_BLOCK))


def derive(secret: bytes, purpose: str) -> bytes:
    """A key of 32 bytes that says nothing of the secret, or of its keys for other purposes."""
    return HKDF(hashes.SHA256(), 32, None, f"kintag {purpose}".encode()).derive(secret)


def add_keystream(key: bytes, values: Array, *, sign: int = 1) -> None:
    """Add ChaCha20's output to unsigned integers, in place and modulo their range."""
    # No key makes two different masks, so the nonce can be constant.
    stream = Cipher(algorithms.ChaCha20(key, bytes(16)), None).encryptor()
    operation, size = np.add if sign > 0 else np.subtract, _BLOCK // values.itemsize
    for start in range(0, len(values), size):
        block = values[start : start + size]
        mask = np.frombuffer(stream.update(_ZEROS[: block.nbytes]), values.dtype)
        operation(block, mask, out=block)


def seal(key: bytes, message: bytes) -> bytes:
    nonce = secrets.token_bytes(_NONCE)
    return nonce + ChaCha20Poly1305(key).encrypt(nonce, message, None)


def unseal(key: bytes, sealed: bytes) -> bytes:
    try:
        return ChaCha20Poly1305(key).decrypt(sealed[:_NONCE], sealed[_NONCE:], None)
    except InvalidTag as error:
        raise KintagError("A message from another site was altered on its way.") from error


def to_fixed(values: FloatArray, scale: float, *, n_bytes: int) -> Array:
    """Rounded multiples of 1/scale, as unsigned integers whose sums wrap around."""
    fixed: Array = np.rint(values * scale).astype(f"<i{n_bytes}").view(f"<u{n_bytes}")
    return fixed


def from_fixed(total: Array, scale: float) -> FloatArray:
    values: FloatArray = total.view(f"<i{total.itemsize}") / scale
    return values


class Masks:
    """One site's keys for one meeting. Every meeting has new ones, which are never saved."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._private = X25519PrivateKey.generate()
        self._shared: dict[str, bytes] = {}
        self._used: set[str] = set()
        self.public = self._private.public_key().public_bytes_raw().hex()

    def agree(self, roster: Mapping[str, str]) -> str:
        """Take every site's public key. Returns a code that is the same at each, if they are."""
        if self._shared or roster.get(self._name) != self.public:
            raise KintagError("The coordinator sent keys that are not those of this meeting.")
        digest = hashlib.sha256(repr(sorted(roster.items())).encode()).digest()
        self._shared = {
            name: digest
            + self._private.exchange(X25519PublicKey.from_public_bytes(bytes.fromhex(key)))
            for name, key in roster.items()
            if name != self._name
        }
        return digest[:20].hex(" ", 4)

    def hide(self, values: Array, purpose: str) -> Array:
        """The integers plus a mask for each later site, and minus one for each earlier site."""
        # Two uploads under one mask would give away their difference.
        if not self._shared or purpose in self._used:
            raise KintagError(f"The coordinator asked for {purpose} without fresh masks.")
        self._used.add(purpose)
        hidden = values.copy()
        for name, secret in self._shared.items():
            key = derive(secret, f"mask for {purpose}")
            add_keystream(key, hidden, sign=1 if name > self._name else -1)
        return hidden

    def seal(self, message: bytes, reader: str) -> bytes:
        return seal(derive(self._shared[reader], f"a message from {self._name}"), message)

    def unseal(self, sealed: bytes, writer: str) -> bytes:
        return unseal(derive(self._shared[writer], f"a message from {writer}"), sealed)
