"""What `repro new`, `repro check` and `repro shrink` do for the author of a repro."""
