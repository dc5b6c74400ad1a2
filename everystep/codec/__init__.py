"""Values and errors as readable JSON text, and the hashes that compare them."""

from everystep.codec.annotations import annotation, signature
from everystep.codec.buffers import LargeValue
from everystep.codec.chains import chain
from everystep.codec.classes import add_frame_source
from everystep.codec.conversion import convert
from everystep.codec.copies import Unfinished, finish_copies, isolate
from everystep.codec.decoding import decode, preview
from everystep.codec.digests import digest
from everystep.codec.encoding import USUAL, Allowed, encode, encode_if_small, encode_input
from everystep.codec.error_decoding import (
    decode_error,
    describe_error,
    error_traceback,
    is_bug,
    is_doubtful,
    pause_after,
    restore_error,
)
from everystep.codec.error_encoding import encode_error
from everystep.codec.fine_digests import fine_digest
from everystep.codec.fingerprints import fingerprint
from everystep.codec.frozen import add_note, displaced
from everystep.codec.masking import mask
from everystep.codec.names import qualified_name
from everystep.codec.refusals import SecretValue
from everystep.codec.registry import register
from everystep.codec.shapes import check_shape, shape_of

__all__ = [
    "USUAL",
    "Allowed",
    "LargeValue",
    "SecretValue",
    "Unfinished",
    "add_frame_source",
    "add_note",
    "annotation",
    "chain",
    "check_shape",
    "convert",
    "decode",
    "decode_error",
    "describe_error",
    "digest",
    "displaced",
    "encode",
    "encode_error",
    "encode_if_small",
    "encode_input",
    "error_traceback",
    "fine_digest",
    "fingerprint",
    "finish_copies",
    "is_bug",
    "is_doubtful",
    "isolate",
    "mask",
    "pause_after",
    "preview",
    "qualified_name",
    "register",
    "restore_error",
    "shape_of",
    "signature",
]
