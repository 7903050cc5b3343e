"""One self-contained HTML file to hand over."""
