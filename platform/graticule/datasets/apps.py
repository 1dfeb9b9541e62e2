from django.apps import AppConfig

from graticule.jobs.signals import job_abandoned


class DatasetsConfig(AppConfig):
    name = "graticule.datasets"

    def ready(self) -> None:
        from graticule.datasets.merging import abandon_import
        from graticule.datasets.versions import unpin

        job_abandoned.connect(abandon_import)
        job_abandoned.connect(unpin)
