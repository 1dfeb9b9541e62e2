"""Pascal VOC: an XML file of boxes for each image."""

from defusedxml import DefusedXmlException, ElementTree

from graticule_domain.errors import Refusal
from graticule_vision.formats.drawings import Drawing, stated_size


def read(text: str) -> Drawing:
    try:
        root = ElementTree.fromstring(text.lstrip())
    except DefusedXmlException as error:
        raise Refusal("It defines XML entities, which are refused. Export the labels again.") from error
    except ElementTree.ParseError as error:
        raise ValueError(str(error)) from error
    if root.tag != "annotation":
        raise Refusal("It is XML, but not Pascal VOC. Export the labels as COCO, VOC, YOLO, VIA or LabelMe.")
    size = stated_size(root.findtext("size/width"), root.findtext("size/height"))
    drawing = Drawing(root.findtext("filename") or "", size)
    for number, each in enumerate(root.iterfind("object"), 1):
        with drawing.reading(f"Object {number}"):
            corners = (each.findtext(f"bndbox/{key}") or "" for key in ("xmin", "ymin", "xmax", "ymax"))
            drawing.add(each.findtext("name") or "", box=[float(value.replace(",", ".")) for value in corners])
    return drawing
