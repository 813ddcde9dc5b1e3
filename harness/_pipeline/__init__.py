"""The one path from a command to its answer: plan, perform as pytest items, gate and store."""
