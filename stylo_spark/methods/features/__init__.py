"""Turns tokens into counts and sparse vectors."""
