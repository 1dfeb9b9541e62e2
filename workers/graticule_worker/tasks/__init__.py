"""What a worker does for each task."""
