"""Ways to close a gap, and what each costs on held-out people."""
