"""Trained models and their reports."""
