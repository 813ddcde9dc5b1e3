"""The decisions about a team's tests. They read no file and start nothing."""
