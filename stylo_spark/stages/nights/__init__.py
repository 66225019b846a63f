"""What one run leaves for the next, and what changed between them."""
