"""Stored bytes, and their clean-up."""
