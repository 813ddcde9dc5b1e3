"""The catalogue as a check: what the results of repros say about records and upgrades."""
