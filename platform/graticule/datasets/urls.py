from django.urls import path

from graticule.datasets import api, views

page_routes = [
    path("datasets/<uuid:pk>", views.dataset, name="dataset"),
    path("images/<uuid:pk>", views.image, name="image"),
]

api_routes = [
    path("datasets", api.Datasets.as_view(), name="datasets"),
    path("datasets/<uuid:pk>", api.DatasetDetail.as_view(), name="dataset"),
    path("datasets/<uuid:pk>/versions", api.Versions.as_view(), name="versions"),
    path("datasets/<uuid:pk>/images", api.Images.as_view(), name="images"),
    path("images/<uuid:pk>/crop", api.Crop.as_view(), name="image-crop"),
    path("images/<uuid:pk>/thumbnail", api.Thumbnail.as_view(), name="image-thumbnail"),
    path("images/<uuid:pk>/preview", api.Preview.as_view(), name="image-preview"),
    path("images/<uuid:pk>/original", api.Original.as_view(), name="image-original"),
]
