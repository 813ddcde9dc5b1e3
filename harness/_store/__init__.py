"""Every file that the harness writes and reads again."""
