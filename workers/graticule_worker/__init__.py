"""Celery workers: claim a job, call vision, store the result."""
