"""Image analysis as a plain library: no Django, no Celery."""
