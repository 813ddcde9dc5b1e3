collect_ignore = ["format_1"]  # Its repros are data, not tests.
