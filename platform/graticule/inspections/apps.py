from django.apps import AppConfig

from graticule.jobs.signals import job_abandoned


class InspectionsConfig(AppConfig):
    name = "graticule.inspections"

    def ready(self) -> None:
        from graticule.inspections.services import discard_unanswered

        job_abandoned.connect(discard_unanswered)
