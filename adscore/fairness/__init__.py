"""Rates, gaps and their by-person intervals, for any predictions table."""
