"""Reads a committed run without a job."""
