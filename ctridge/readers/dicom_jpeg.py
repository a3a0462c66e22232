"""A plug-in that lets pydicom decode, with imagecodecs, the kinds of JPEG that CT uses and Pillow lacks."""

from functools import cache
from typing import Any

import imagecodecs
from pydicom import uid
from pydicom.pixels.decoders.base import get_decoder

_CODECS = {
    "jpeg8": (uid.JPEGExtended12Bit, uid.JPEGLossless, uid.JPEGLosslessSV1),
    "jpegls": (uid.JPEGLSLossless, uid.JPEGLSNearLossless),
    "jpeg2k": (uid.HTJ2K, uid.HTJ2KLossless, uid.HTJ2KLosslessRPCL),
}
_CODEC_OF = {syntax: codec for codec, syntaxes in _CODECS.items() for syntax in syntaxes}


@cache
def register() -> None:
    for syntax in _CODEC_OF:
        get_decoder(syntax).add_plugin("imagecodecs", (__name__, decode_frame.__name__))


def is_available(syntax: str) -> bool:
    """pydicom asks this of a plug-in's module."""
    return syntax in _CODEC_OF


def decode_frame(frame: bytes, runner: Any) -> bytes:
    values = getattr(imagecodecs, f"{_CODEC_OF[runner.transfer_syntax]}_decode")(frame)
    return bytes(values.astype(f"<{values.dtype.kind}{runner.bits_allocated // 8}").data)
