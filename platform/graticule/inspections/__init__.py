"""Predictions and their stored results."""
