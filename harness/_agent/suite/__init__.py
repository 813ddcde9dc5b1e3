"""What runs inside a team's own pytest."""
