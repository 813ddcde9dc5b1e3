"""The names by which the controller and the pytest plugin find each other's files."""

PLUGIN = "_repro_agent.suite.plugin"
REQUEST = "request.json"  # Which tests to run.
EVENTS = "events"  # A folder in which each process writes lines of JSON, and a crash its stack.
WHOLE_TEST = ""  # The key of a failure that is not a subtest's.
EVERYTHING = "."  # The id of the topmost collector.


def function_of(test: str) -> str:
    """Return a test's id without its parameters."""
    file, separator, rest = test.partition("::")
    return file + separator + rest.partition("[")[0]
