"""The torch calls of a team's job or tests, made again on both releases."""
