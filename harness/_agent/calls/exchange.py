"""The files in a recording's folder. Every process of the team's command appends to them."""

CASES = "cases"  # A folder with one file for each kept call.
SPENT = "spent"  # One byte for each KiB of cases.
EVENTS = "events"  # With a process id: the lines that ran, what was left out, and what compiled.
VERDICTS = "verdicts.jsonl"  # Written by the replay.
LIMIT_MIB = 128
