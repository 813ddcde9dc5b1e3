"""A symptom, and a log that shows it."""

from tests.logs.support import traceback

WORDS = "the shards do not add up"
RAISES = f'symptom = {{raises = "RuntimeError", match = "{WORDS}"}}'
FAILURE = traceback(f"RuntimeError: {WORDS}", "[rank1]: ")
