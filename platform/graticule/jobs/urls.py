from django.urls import path

from graticule.jobs import api, views

page_routes = [
    path("jobs/<uuid:pk>", views.job, name="job"),
    path("jobs/<uuid:pk>/cancel", views.cancel, name="cancel-job"),
]

api_routes = [
    path("jobs/<uuid:pk>", api.JobDetail.as_view(), name="job"),
    path("jobs/<uuid:pk>/cancel", api.CancelJob.as_view(), name="cancel-job"),
    path("methods", api.Methods.as_view(), name="methods"),
]
