"""Values and errors as readable JSON text, and the hashes that compare them."""

from everystep.values.conversion import convert
from everystep.values.decoding import decode, preview
from everystep.values.digests import digest
from everystep.values.encoding import encode
from everystep.values.error_decoding import (
    decode_error,
    describe_error,
    error_traceback,
    is_doubtful,
)
from everystep.values.error_encoding import encode_error
from everystep.values.fingerprints import fingerprint
from everystep.values.names import qualified_name
from everystep.values.registry import register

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
