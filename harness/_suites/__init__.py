"""A team's own tests on two releases, compared test by test."""
