"""Imported once by the ingest worker's fork server; each decoding process starts from here."""

import importlib

import cv2

from graticule.launcher.setup import set_up_django

set_up_django()
importlib.import_module("graticule_vision.images.intake")
# There is already a process for each core.
cv2.setNumThreads(1)
