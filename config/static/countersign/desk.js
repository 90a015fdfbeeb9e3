// Comforts of the inbox and the approval page.

// The approve button always names the amount that it would pay.
function labelApproveButton() {
  const amount = document.querySelector("#decide [name=amount]");
  const button = document.querySelector("#decide [value=approve]");
  if (!amount || !button) return;
  const typed = amount.value.trim();
  button.textContent = typed && typed !== amount.dataset.asked
    ? button.dataset.lowered.replace("AMOUNT", () => typed)
    : button.dataset.full;
}
document.addEventListener("input", labelApproveButton);
document.addEventListener("htmx:load", labelApproveButton);

// What was typed about a request is kept, for this tab and person, until it has been sent.
const draftKey = (field) =>
  ["draft", document.querySelector("main").dataset.user, location.pathname, field.name].join(" ");

for (const field of document.querySelectorAll("[data-draft]")) {
  field.value ||= sessionStorage.getItem(draftKey(field)) ?? "";
}
document.addEventListener("input", ({ target }) => {
  if (target.hasAttribute("data-draft")) sessionStorage.setItem(draftKey(target), target.value);
});
document.addEventListener("htmx:beforeOnLoad", ({ detail: { xhr, elt } }) => {
  if (xhr.status !== 200) return;
  for (const field of elt.querySelectorAll("[data-draft]")) sessionStorage.removeItem(draftKey(field));
});

// The way back from a request is to the list that led to it, filters and all.
if (document.getElementById("arrivals") && location.pathname === document.querySelector(".brand").pathname) {
  sessionStorage.setItem("inbox", location.search);
}
document.addEventListener("htmx:load", () => {
  const back = document.querySelector("[data-last-list]");
  if (back) back.search = sessionStorage.getItem("inbox") ?? "";
});

document.querySelector(".toolbar")?.addEventListener("formdata", ({ formData }) => {
  for (const [name, value] of [...formData]) if (!value) formData.delete(name);
});

const chooseAll = document.getElementById("choose-all");
if (chooseAll) {
  const boxes = [...document.querySelectorAll("[name=chosen]")];
  const count = () => {
    const chosen = boxes.filter((box) => box.checked).length;
    document.getElementById("chosen-count").textContent = chosen;
    chooseAll.checked = chosen === boxes.length;
    chooseAll.indeterminate = chosen > 0 && chosen < boxes.length;
  };
  chooseAll.hidden = false;
  chooseAll.addEventListener("change", () => boxes.forEach((box) => { box.checked = chooseAll.checked; }));
  document.addEventListener("change", count);
  window.addEventListener("pageshow", count);
}
