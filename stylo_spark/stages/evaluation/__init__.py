"""Measures the methods on labelled texts."""
