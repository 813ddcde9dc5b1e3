"""`repro bisect`: the release in which a repro started or stopped reproducing."""
