"""Statistics that every question shares: by-person intervals, ranks with ties, and many tests at once."""
