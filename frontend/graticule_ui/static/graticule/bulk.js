// Selecting images in the gallery, and changing them together.

import { call, onSubmit } from "./api.js";

export function enableBulk(form) {
  const { page, all, change, apply } = form.elements;
  const picks = [...document.querySelectorAll(".pick")];
  const filter = JSON.parse(document.getElementById("filter").textContent);
  const picked = () => picks.filter((pick) => pick.checked).map((pick) => pick.value);
  const option = () => change.selectedOptions[0].dataset;
  let anchor = 0;

  function refresh() {
    for (const name of ["label", "specimen", "um_per_px", "preset"]) {
      form.elements[name].hidden = form.elements[name].disabled = name !== option().field;
    }
    apply.disabled = !picked().length;
    apply.textContent = all.checked ? "Apply to all" : `Apply to ${picked().length} selected`;
  }

  picks.forEach((pick, place) =>
    pick.addEventListener("click", (event) => {
      const range = event.shiftKey ? picks.slice(Math.min(anchor, place), Math.max(anchor, place) + 1) : [];
      for (const each of range) each.checked = pick.checked;
      anchor = place;
      page.checked = all.checked = false;
      refresh();
    }),
  );
  form.addEventListener("change", ({ target }) => {
    if (target === page || target === all) {
      (target === page ? all : page).checked = false;
      for (const pick of picks) pick.checked = target.checked;
    }
    refresh();
  });
  onSubmit(form, async () => {
    const { field, value } = option();
    const typed = field && form.elements[field].value;
    const set = { [change.value]: !field ? JSON.parse(value) : field === "um_per_px" ? typed || null : typed };
    if (set.status === "unlabelled" && !confirm("Remove these images' labels? An earlier version can bring them back.")) return;
    await call("POST", form.action, { filter, set, ...(all.checked ? {} : { images: picked() }) });
    for (const box of [page, all, ...picks]) box.checked = false;
    // The class that was being shown may just have been renamed away.
    if (set.label && filter.label && all.checked) location.search = "";
    else location.reload();
  });
  refresh();
}
