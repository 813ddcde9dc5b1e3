collect_ignore = ["format_1", "format_1_checks"]  # Their repros are data, not tests.
