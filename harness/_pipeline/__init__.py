"""The one path from a plan to a stored answer, which every command and pytest take."""
