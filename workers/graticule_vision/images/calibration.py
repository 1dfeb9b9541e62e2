"""Reads the scale that an instrument wrote into a TIFF. A print resolution is not a calibration."""

import contextlib
import math
from collections.abc import Callable

import tifffile
from defusedxml import ElementTree

from graticule_domain.scales import DISAGREEMENT, Scale

# Inches are left out: ImageJ writes them for any file that had a print resolution.
_UM_IN = {
    **dict.fromkeys(("μm", "um", "micron", "microns", "micrometer", "micrometre", "\\u00b5m"), 1.0),
    **dict.fromkeys(("å", "angstrom", "\\u00c5"), 1e-4),
    **{"pm": 1e-6, "nm": 1e-3, "nanometer": 1e-3, "mm": 1e3, "millimeter": 1e3, "cm": 1e4, "m": 1e6},
}
_ZEISS_REFERENCE_WIDTH_PX = 1024
_DM_UNIT_X, _DM_UNIT_Y, _DM_SCALE_X, _DM_SCALE_Y = 65003, 65004, 65009, 65010
# Converters turn a file's 72, 96, 150, 300 or 600 dpi into a "physical size", in any unit.
_PRINT_DPI = (72, 96, 150, 300, 600)

_Reader = Callable[[tifffile.TiffPage, int], tuple[float, float]]


def stated_scale(page: tifffile.TiffPage, number: int) -> Scale | None:
    readers: dict[str, _Reader] = {"Zeiss": _zeiss, "FEI": _fei, "Gatan": _gatan, "OME": _ome, "ImageJ": _imagej}
    for maker, read in readers.items():
        # Metadata that is absent or unreadable, in whatever way, gives no scale and never stops an import.
        with contextlib.suppress(Exception):
            across, down = read(page, number)
            if any(math.isclose(25400 / across, dpi, rel_tol=1e-4) for dpi in _PRINT_DPI) and maker in (
                "OME",
                "ImageJ",
            ):
                continue
            square = abs(down / across - 1) <= DISAGREEMENT
            warning = "" if square else f"Its pixels are not square: {across:.5g} µm across and {down:.5g} µm down."
            return Scale(source="file", um_per_px=across, origin=f"{maker} metadata", warning=warning)
    return None


def _um(value: object, unit: str) -> float:
    return float(f"{float(str(value)) * _UM_IN[unit.strip().casefold()]:.7g}")


def _zeiss(page: tifffile.TiffPage, number: int) -> tuple[float, float]:
    stated = page.parent.sem_metadata or {}
    if "ap_image_pixel_size" in stated:
        size = _um(*stated["ap_image_pixel_size"][1:])
    else:
        size = _um(*stated["ap_pixel_size"][1:]) * _ZEISS_REFERENCE_WIDTH_PX / page.imagewidth
    return size, size


def _fei(page: tifffile.TiffPage, number: int) -> tuple[float, float]:
    stated = page.parent.fei_metadata or {}
    # A program that resizes the image may keep the tag.
    if stated.get("Image", {}).get("ResolutionX", page.imagewidth) != page.imagewidth:
        raise ValueError
    return _um(stated["Scan"]["PixelWidth"], "m"), _um(stated["Scan"]["PixelHeight"], "m")


def _gatan(page: tifffile.TiffPage, number: int) -> tuple[float, float]:
    value = page.tags.valueof
    return _um(value(_DM_SCALE_X), value(_DM_UNIT_X)), _um(value(_DM_SCALE_Y), value(_DM_UNIT_Y))


def _ome(page: tifffile.TiffPage, number: int) -> tuple[float, float]:
    """A file may hold several images, each with its own scale and a run of pages."""
    for pixels in ElementTree.fromstring(page.parent.ome_metadata or "").iterfind(".//{*}Pixels"):
        planes = math.prod(int(pixels.get(f"Size{axis}", 1)) for axis in "ZCT") // page.samplesperpixel
        if (number := number - max(1, planes)) < 0:
            across = _um(pixels.get("PhysicalSizeX"), pixels.get("PhysicalSizeXUnit", "µm"))
            down = pixels.get("PhysicalSizeY")
            return across, _um(down, pixels.get("PhysicalSizeYUnit", "µm")) if down else across
    raise LookupError


def _imagej(page: tifffile.TiffPage, number: int) -> tuple[float, float]:
    stated = page.parent.imagej_metadata or {}
    (x_pixels, x_units), (y_pixels, y_units) = (page.tags[f"{axis}Resolution"].value for axis in "XY")
    return _um(x_units / x_pixels, stated["unit"]), _um(y_units / y_pixels, stated.get("yunit", stated["unit"]))
