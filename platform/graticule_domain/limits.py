"""The largest input that Graticule accepts. docs/datasets.md states them for users."""

GB = 1 << 30

REQUEST_BYTES = 20 * GB
LOOSE_FILES = 10_000
ZIP_ENTRIES = 200_000
ZIP_EXPANDED_BYTES = 100 * GB
# Blank scans compress a thousandfold, so the ratio is only held against zips that expand past the free allowance.
ZIP_RATIO = 100
ZIP_FREE_BYTES = GB // 2
IMAGE_BYTES = 2 * GB
IMAGE_PIXELS = 120_000_000
IMAGE_PAGES = 2_000
TABLE_BYTES = 64 << 20
PATH_CHARACTERS = 1_000
NAME_CHARACTERS = 200
CLASSES = 500
