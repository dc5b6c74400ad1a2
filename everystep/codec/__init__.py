"""Values and errors as readable JSON text, and the hashes that compare them."""

from everystep.codec.conversion import convert
from everystep.codec.decoding import decode, preview
from everystep.codec.digests import digest
from everystep.codec.encoding import encode
from everystep.codec.error_decoding import (
    decode_error,
    describe_error,
    error_traceback,
    is_doubtful,
)
from everystep.codec.error_encoding import encode_error
from everystep.codec.fingerprints import fingerprint
from everystep.codec.names import qualified_name
from everystep.codec.registry import register

__all__ = [
    "convert",
    "decode",
    "decode_error",
    "describe_error",
    "digest",
    "encode",
    "encode_error",
    "error_traceback",
    "fingerprint",
    "is_doubtful",
    "preview",
    "qualified_name",
    "register",
]
