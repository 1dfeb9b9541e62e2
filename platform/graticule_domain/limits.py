"""The largest input that Graticule accepts. docs/datasets.md states them for users."""

GB = 1 << 30

UPLOAD_BYTES = 50 * GB
UPLOAD_FILES = 100_000
REQUEST_FILES = 10_000
ZIP_ENTRIES = 200_000
ZIP_EXPANDED_BYTES = 100 * GB
# Blank scans compress a thousandfold, so the ratio is only held against zips that expand past the free allowance.
ZIP_RATIO = 100
ZIP_FREE_BYTES = GB // 2
ZIP_DIRECTORY_BYTES = 64 << 20
IMAGE_BYTES = 8 * GB
IMAGE_PIXELS = 2_000_000_000
IMAGE_SIDE_PX = 250_000
# BMP, WebP, masks and a few rare forms cannot be read in bands.
WHOLE_IMAGE_PIXELS = 64_000_000
IMAGE_PAGES = 2_000
LABEL_FILE_BYTES = 64 << 20
TABLE_CELLS = 5_000_000
OBJECTS_IN_AN_IMAGE = 100_000
PATH_CHARACTERS = 1_000
NAME_CHARACTERS = 200
CLASSES = 500
