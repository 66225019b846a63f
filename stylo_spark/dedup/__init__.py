"""Copies, quotations and works: what must not vouch for itself."""
