from django.urls import path

from graticule.ops import api, views

page_routes = [path("queues", views.queues, name="queues")]

api_routes = [path("health", api.Health.as_view(), name="health")]
