"""Fits the models, and sums each author's texts."""
