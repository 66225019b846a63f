"""Reads, counts and labels the texts, and finds what they share."""
