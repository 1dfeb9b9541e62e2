from django.urls import path

from graticule.registry import api, views

page_routes = [
    path("datasets/<uuid:pk>/train", views.train, name="train"),
    path("models/<uuid:pk>", views.report, name="model"),
    path("models/<uuid:pk>/images", views.cases, name="cases"),
]

api_routes = [
    path("trainings", api.Trainings.as_view(), name="trainings"),
    path("datasets/<uuid:pk>/suggestions", api.Suggestions.as_view(), name="suggestions"),
    path("models", api.Models.as_view(), name="models"),
    path("models/<uuid:pk>", api.ModelDetail.as_view(), name="model"),
    path("models/<uuid:pk>/report", api.ModelReport.as_view(), name="report"),
    path("models/<uuid:pk>/figures/<str:name>", api.ReportFigure.as_view(), name="figure"),
]
