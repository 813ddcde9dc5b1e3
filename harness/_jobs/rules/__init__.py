"""The rules for a team's own training job: how its runs on two releases are compared."""
