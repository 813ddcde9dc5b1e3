"""Which known failures a report shows."""
