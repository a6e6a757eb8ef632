"""What fingerprint kits give besides images, told apart so that a refusal can say what to do."""

import re

from fplive.images.sources import BASE64_ADVICE

HEAD_LENGTH = 1000
ADVICE = {
    rb"\x89FPT": "it is a stored template, which holds no image; give the finger's image",
    rb"FMR\0": (
        "it is a minutiae template (ISO/IEC 19794-2 or ANSI 378), which holds no image; "
        "export the finger's image instead"
    ),
    rb"(FAC|IIR)\0": "it is the record of a face or an iris; give a finger's (ISO/IEC 19794-4)",
    rb"1\.0+1:\d|.*<(\w+:)?NISTBiometricInformationExchangePackage": (
        "it is an ANSI/NIST-ITL transaction; extract each finger's image to a file of its own"
    ),
}
BASE64 = re.compile(rb'\s*"?(data:[^,]*;base64,|[\w+/-]{60}[\w+/=\r\n-]*"?\s*\Z)')
UNICODE_PADDING = b"\0\xff\xfe\xef\xbb\xbf"  # UTF-16's zeros, and byte order marks


def describe(data: bytes) -> str:
    """Of a file in no format that is read."""
    head = data[:HEAD_LENGTH]
    for pattern, advice in ADVICE.items():
        if re.match(pattern, head, re.DOTALL):
            return advice
    if BASE64.match(head.translate(None, UNICODE_PADDING)):
        return BASE64_ADVICE
    return "not PNG, BMP, TIFF, JPEG, JPEG 2000, PGM, WSQ or ISO/IEC 19794-4"
