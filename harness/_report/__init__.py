"""Answers as text, Markdown, HTML and JUnit. Nothing here judges a result."""
