from django.apps import AppConfig

from graticule.jobs.signals import job_abandoned


class DatasetsConfig(AppConfig):
    name = "graticule.datasets"

    def ready(self) -> None:
        from graticule.datasets.uploads import release_files

        job_abandoned.connect(release_files)
