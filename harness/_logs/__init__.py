"""Reading bug reports and logs. `reader.read_report` is the way in."""
