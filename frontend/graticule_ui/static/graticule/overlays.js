// Layers over a picture.

export function followToggle(box) {
  const show = () => (document.getElementById(box.dataset.shows).hidden = !box.checked);
  box.addEventListener("change", show);
  show();
}

export function followCropForm(form) {
  const { style } = document.getElementById(form.dataset.crop);
  form.addEventListener("input", () => {
    const share = (side, length) => (100 * form.elements[side].value) / form.dataset[length];
    style.left = `${share("left", "width")}%`;
    style.top = `${share("top", "height")}%`;
    style.width = `${Math.max(0, 100 - share("left", "width") - share("right", "width"))}%`;
    style.height = `${Math.max(0, 100 - share("top", "height") - share("bottom", "height"))}%`;
  });
}
