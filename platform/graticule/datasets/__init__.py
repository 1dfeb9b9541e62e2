"""Uploads, images and dataset versions."""
