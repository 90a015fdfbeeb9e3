// Small comforts. Every page and form works without this file.

const TROUBLE = { 401: "signed-out", 403: "refused" };

function showTrouble(shown) {
  for (const notice of document.querySelectorAll(".trouble .notice")) {
    notice.hidden = notice.id !== shown;
  }
}

let failedPost = false;
document.addEventListener("htmx:afterRequest", ({ detail }) => {
  const { status } = detail.xhr;
  const isPost = detail.requestConfig.verb === "post";
  if (detail.successful) {
    // A poll that succeeds must not hide the news that a decision did not go through.
    if (isPost) failedPost = false;
    if (!failedPost) showTrouble(null);
  } else if (status) {
    failedPost ||= isPost && status !== 401;
    showTrouble(TROUBLE[status] ?? "unreachable");
  }
});
for (const name of ["htmx:sendError", "htmx:timeout"]) {
  document.addEventListener(name, ({ detail }) => {
    failedPost ||= detail.requestConfig.verb === "post";
    showTrouble("unreachable");
  });
}

// Signing in again, in any tab, replaces the CSRF token that this page was rendered with.
document.addEventListener("submit", ({ target }) => {
  const token = document.cookie.match(/(?:^|; )csrftoken=([^;]+)/)?.[1];
  const field = target.elements.csrfmiddlewaretoken;
  if (token && field) field.value = token;
}, { capture: true });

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

document.addEventListener("click", ({ target }) => {
  if (target.dataset.order) document.getElementById("id_order_id").value = target.dataset.order;
});
