// Small comforts. Every page and form works without this file.

const TROUBLE = { 401: "signed-out", 403: "refused" };

function showTrouble(shown) {
  for (const notice of document.querySelectorAll(".trouble .notice")) {
    notice.hidden = notice.id !== shown;
  }
}

// A request that the page makes by itself is no news about what the person sent.
const isTheirPost = ({ requestConfig, elt }) =>
  requestConfig.verb === "post" && !elt.hasAttribute("data-background");

let failedPost = false;
document.addEventListener("htmx:afterRequest", ({ detail }) => {
  const { status } = detail.xhr;
  const isPost = isTheirPost(detail);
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
    failedPost ||= isTheirPost(detail);
    showTrouble("unreachable");
  });
}

// Signing in again, in any tab, replaces the CSRF token that this page was rendered with.
const csrfToken = () => document.cookie.match(/(?:^|; )csrftoken=([^;]+)/)?.[1];
document.addEventListener("submit", ({ target }) => {
  const field = target.elements.csrfmiddlewaretoken;
  if (field) field.value = csrfToken() ?? field.value;
}, { capture: true });
document.addEventListener("htmx:configRequest", ({ detail: { parameters } }) => {
  if (parameters.csrfmiddlewaretoken && csrfToken()) parameters.csrfmiddlewaretoken = csrfToken();
});

// Some browsers keep a page for the back button whatever its headers say.
window.addEventListener("pageshow", ({ persisted }) => {
  if (persisted) location.reload();
});

document.addEventListener("click", ({ target }) => {
  if (target.dataset.order) document.getElementById("id_order_id").value = target.dataset.order;
});
