from django.urls import URLPattern, path

from graticule.files import api

page_routes: list[URLPattern] = []

api_routes = [
    path("uploads", api.Uploads.as_view(), name="uploads"),
    path("uploads/<uuid:pk>", api.UploadDetail.as_view(), name="upload"),
    path("uploads/<uuid:pk>/chunks/<int:number>", api.UploadChunk.as_view(), name="upload-chunk"),
]
