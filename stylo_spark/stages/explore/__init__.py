"""Compares texts with each other: neighbours, groups and the map."""
