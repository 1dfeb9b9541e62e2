// A number field would drop a typed comma, and take 0,2 for 2. This makes it a decimal point.

const MAY_BE_THOUSANDS = /^[1-9]\d{0,2}\.\d{3}/;
const hasComma = new WeakSet();

document.addEventListener("beforeinput", (event) => {
  if (event.target.type !== "number" || !event.data?.includes(",")) return;
  event.preventDefault();
  document.execCommand("insertText", false, event.data.replaceAll(",", "."));
  hasComma.add(event.target);
  check(event.target);
});

document.addEventListener("input", ({ target, data }) => {
  if (!hasComma.has(target)) return;
  if (data?.includes(".")) hasComma.delete(target);
  check(target);
});

function check(field) {
  const isAmbiguous = hasComma.has(field) && MAY_BE_THOUSANDS.test(field.value);
  field.setCustomValidity(isAmbiguous ? "Its comma could mark decimals or thousands. Type it again without one." : "");
}
