"""One 40 × 20 object of the class `nut` at (10, 30) in a 200 × 100 image, as each tool writes it."""

import numpy as np
from pycocotools import mask as coco_mask

from tests.support.pictures import encoded

RING = [10, 30, 50, 30, 50, 50, 10, 50]
MASK = np.zeros((100, 200), np.uint8)
MASK[30:50, 10:50] = 1
POLYGON = {"name": "polygon", "all_points_x": RING[::2], "all_points_y": RING[1::2]}


def via(shape=POLYGON, attributes=None, as_dict=False):
    region = {"shape_attributes": shape, "region_attributes": {"class": "nut"} if attributes is None else attributes}
    return {"a.png123": {"filename": "a.png", "size": 123, "regions": {"0": region} if as_dict else [region]}}


def coco(file_name="a.png", width=200, height=100, **annotation):
    return {
        "images": [{"id": 70, "file_name": file_name, "width": width, "height": height}],
        "categories": [{"id": 0, "name": "bolt"}, {"id": 9, "name": "nut"}],
        "annotations": [{"id": 5, "image_id": 70, "category_id": 9, "bbox": [10, 30, 40, 20], **annotation}],
    }


def compressed(mask):
    return {"size": list(mask.shape), "counts": coco_mask.encode(np.asfortranarray(mask))["counts"].decode()}


def labelme(shape_type, points):
    shape = {"label": "nut", "points": points, "shape_type": shape_type, "group_id": None}
    return {"shapes": [shape], "imagePath": "..\\old name.png", "imageWidth": 200, "imageHeight": 100}


VOC = (
    "<?xml version='1.0' encoding='utf-8'?><annotation><filename>old.png</filename><size><width>200</width><height>100"
    "</height></size><object><name>nut</name><bndbox><xmin>10</xmin><ymin>30.0</ymin><xmax>50</xmax><ymax>50</ymax>"
    "</bndbox></object></annotation>"
)
DROPDOWN = {"region": {"Part": {"type": "dropdown", "options": {"1": "nut"}}}}
FORMS = {
    "VIA 2 export": {"via.json": via()},
    "VIA 1": {"via.json": via(as_dict=True, attributes={"Teil": "nut "})},
    "VIA project, dropdown": {
        "p.json": {"_via_img_metadata": via(attributes={"Part": "1"}), "_via_attributes": DROPDOWN}
    },
    "VIA checkbox": {"via.json": via(attributes={"type": {"nut": True, "bolt": False}, "note": "odd"})},
    "VIA polyline": {"via.json": via(POLYGON | {"name": "polyline"})},
    "VIA rect": {"via.json": via({"name": "rect", "x": 10, "y": 30, "width": 40, "height": 20})},
    "VIA CSV": {
        "via.csv": "#filename,file_size,region_shape_attributes,region_attributes\n"
        'a.png,1,"{""name"":""rect"",""x"":10,""y"":30,""width"":40,""height"":20}","{""class"":""nut""}"\n'
    },
    "COCO box, Windows path": {"c.json": coco("D:\\lab\\run 4\\A.PNG")},
    "COCO pieces": {"c.json": coco(segmentation=[[10, 30, 20, 30, 20, 50], [30, 30, 50, 30, 50, 50], [1, 2]])},
    "COCO compressed": {"c.json": coco(segmentation=compressed(MASK))},
    "COCO uncompressed": {
        "c.json": coco(segmentation={"size": [100, 200], "counts": [1030, *[20, 80] * 39, 20, 15050]})
    },
    "YOLO box": {"labels/a.txt": "1 0.15 0.4 0.2 0.2\r\n\r\n", "classes.txt": "\ufeffbolt\r\nnut\r\n"},
    "YOLO polygon": {"labels/a.txt": "3 .05 .3 .25 .3 .25 .5 .05 .5", "data.yaml": "nc: 1\nnames:\n  3: nut\n"},
    "YOLO beside its image": {"images/a.txt": "0\t0,15\t0,4\t0,2\t0,2", "data.yaml": "names: [nut]"},
    "VOC": {"Annotations/a.xml": VOC},
    "LabelMe polygon": {"images/a.json": labelme("polygon", np.reshape(RING, (-1, 2)).tolist())},
    "LabelMe rectangle": {"images/a.json": labelme("rectangle", [[50, 50], [10, 30]])},
    "mask": {"masks/a.png": encoded(MASK * 255), "classes.txt": "nut"},
    "mask of ones, 16-bit": {"masks/a_mask.tif": encoded(MASK.astype(np.uint16), "TIFF"), "classes.txt": "nut"},
    "table": {"objects.csv": "File;Label;X0;Y0;X1;Y1\na;nut;10,0;30;50;50\n"},
}
