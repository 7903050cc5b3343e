"""What the dashboard and the report work on: a source, its settings, and results that are kept."""
