"""The range of answers, and what the program refuses to read. docs/scoring.md has the same."""

FAILURE = -1000
DECISION_POINT = 50  # of a liveness degree, a match score and an integrated score
FALSE_MATCH_RATE = 1e-4  # the share of impostor pairs that reaches it, unless another is stated
FALSE_MATCH_RATES = 1e-12, 1e-2  # the least and the most that can be stated
STRANGER_RATE = 1e-3  # by default, of the searches for fingers that are not enrolled
STRANGER_RATES = 1e-6, 0.1

MEBIBYTE = 1 << 20

MIN_SIDE = 64  # pixels
MAX_SIDE = 8192
MAX_PIXELS = 2048 * 2048
MAX_IMAGE_BYTES = 64 * MEBIBYTE
MAX_LINE_LENGTH = 4096  # characters in a line of a list or a CSV
ENCODING_BYTES = 8 * MEBIBYTE  # of a list or a CSV, from which its encoding is told
MAX_ARCHIVE_BYTES = 256 * MEBIBYTE  # a bundle or an enrolment, packed or unpacked
WSQ_SECONDS = 20
ENTRY_START_SECONDS, ENTRY_LINE_SECONDS = 60, 2  # for one run of `evaluate --command`
TEMPLATE_MEMORY_BYTES = 16 * MEBIBYTE  # more templates go to a temporary file
STREAM_TEMPLATE_BYTES = 1024 * MEBIBYTE  # then a stream of pairs forgets them all
MAX_NUMBER = 2**31 - 1  # a dataset's, a seed, or any other whole number that a user gives
MAX_NAME_LENGTH = 1000  # characters in a finger's name
MAX_REQUEST_BYTES = 96 * MEBIBYTE  # a line of `serve`: the largest image, as base64
