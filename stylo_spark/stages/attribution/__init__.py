"""Compares each text with the authors, and writes the answers."""
