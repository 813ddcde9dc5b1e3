"""Reading the files of format 1, and comparing JSON documents with them."""

import json
from pathlib import Path

RELEASED = Path(__file__).parent / "format_1"
WITH_CHECKS = RELEASED.with_name("format_1_checks")


def stored(path):
    return json.loads((RELEASED / path).read_text())


def values(document, path=""):
    """Return every value of a JSON document, by its path."""
    if not isinstance(document, dict | list):
        return {path: document}
    children = document.items() if isinstance(document, dict) else enumerate(document)
    return {k: v for key, child in children for k, v in values(child, f"{path}/{key}").items()}


def fields(document):
    """Return the paths of a JSON document's fields, whatever their place in a list."""
    if isinstance(document, list):
        return {path for item in document for path in fields(item)}
    items = document.items() if isinstance(document, dict) else ()
    return {path for key, child in items for path in (key, *(f"{key}/{p}" for p in fields(child)))}


def assert_nothing_lost(old, model):
    assert values(old).items() <= values(model.model_dump(mode="json")).items()
