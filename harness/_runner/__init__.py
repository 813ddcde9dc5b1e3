"""Making attempts: which one comes next, and where it runs."""
