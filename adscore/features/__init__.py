"""People and ads as numbers."""
