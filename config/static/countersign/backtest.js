// Sends the form as it is typed, and shows the reply as it streams in: progress, then the result.

const button = document.getElementById("backtest");
const output = document.getElementById("backtest-result");

async function backtest() {
  const body = new FormData(button.form);
  const reply = await fetch(button.dataset.url, { method: "POST", body, redirect: "error" });
  if (!reply.ok && reply.status !== 422) throw new Error(reply.statusText);
  const reader = reply.body.pipeThrough(new TextDecoderStream()).getReader();
  let html = "";
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    output.innerHTML = html += part.value;
  }
}

button?.addEventListener("click", async () => {
  button.disabled = true;
  output.classList.remove("stale");
  try {
    await backtest();
  } catch {
    output.textContent = "The backtest did not finish. Check that you are signed in, and try again.";
  } finally {
    button.disabled = false;
  }
});

// A result must not pass for that of a form which has since been edited.
button?.form.addEventListener("input", () => output.classList.toggle("stale", output.hasChildNodes()));
