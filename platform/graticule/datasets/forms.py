from django import forms

from graticule.datasets.models import Entry, Image
from graticule_domain.geometry import Box


class CropForm(forms.Form):
    """A crop as the pixels to cut off each side."""

    top = forms.IntegerField(min_value=0)
    bottom = forms.IntegerField(min_value=0)
    left = forms.IntegerField(min_value=0)
    right = forms.IntegerField(min_value=0)
    same_size = forms.BooleanField(required=False, initial=True)

    @staticmethod
    def margins(entry: Entry) -> dict[str, int]:
        crop, image = entry.crop_box, entry.image
        return {"top": crop.y0, "bottom": image.height - crop.y1, "left": crop.x0, "right": image.width - crop.x1}

    def crop(self, image: Image) -> Box:
        cut = self.cleaned_data
        return Box(cut["left"], cut["top"], image.width - cut["right"], image.height - cut["bottom"])
