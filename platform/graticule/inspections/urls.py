from django.urls import path

from graticule.inspections import api, views

page_routes = [
    path("inspections/<uuid:pk>", views.inspection, name="inspection"),
    path("projects/<uuid:pk>/inspections", views.inspections, name="inspections"),
]

api_routes = [
    path("models/<uuid:pk>/predict", api.Predict.as_view(), name="predict"),
    path("inspections", api.Results.as_view(), name="inspections"),
    path("inspections/<uuid:pk>", api.ResultDetail.as_view(), name="inspection"),
    path("inspections/<uuid:pk>/preview", api.Preview.as_view(), name="inspection-preview"),
    path("inspections/<uuid:pk>/heat-map", api.HeatMap.as_view(), name="inspection-heat-map"),
    path("inspections/<uuid:pk>/original", api.Original.as_view(), name="inspection-original"),
]
