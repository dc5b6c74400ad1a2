// Shows an action's form as a modal dialog, and sends it. Without this, each is a page of its own.

import { batchesOf, sendBatches } from "./batches.js";
import { refresh } from "./live.js";
import { ask, tell } from "./requests.js";

const dialog = document.querySelector("dialog");
const notice = document.getElementById("notice");
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
// The fields that a draft keeps. Checkboxes make an action more drastic, so they are never kept.
const boxes = (form) => [...form.querySelectorAll("input:not([type]), textarea, select")];

let draft; // the sessionStorage key that keeps what was typed through a close, reload or login
let busy = false;
let stopped = false; // Back or Escape was pressed while batches were being sent

async function open(address) {
  draft = `draft ${address}`;
  try {
    const form = (await ask(address)).querySelector("form.dialog");
    const typed = JSON.parse(sessionStorage.getItem(draft)) ?? {};
    for (const box of boxes(form).filter((each) => typed[each.name])) {
      box.value = typed[box.name];
      box.closest("details")?.setAttribute("open", "");
    }
    // If the last reply was lost, reuse that request's token, so that the action happens only once.
    const action = new URL(form.getAttribute("action"), location);
    const unanswered = sessionStorage.getItem(`${draft} once`);
    if (unanswered && !action.searchParams.has("bound")) {
      action.searchParams.set("once", unanswered);
      form.setAttribute("action", action);
    }
    dialog.replaceChildren(form);
  } catch (problem) {
    const form = element("form", { className: "card dialog", method: "dialog" });
    const footer = element("footer");
    footer.append(element("button", { textContent: "Back" }));
    form.append(element("output", { id: "dialog-title" }), footer);
    tell(form.firstChild, problem);
    dialog.replaceChildren(form);
    refresh();
  }
  if (!dialog.open) dialog.showModal();
  // Never focus the action's own button, which an Enter key that is still held would press.
  const first = dialog.querySelector(".dialog > label > :is(input:not([type]), textarea, select)");
  (first ?? dialog.querySelector("footer > *")).focus();
  dialog.scrollTop = 0;
}

async function send(form) {
  const output = form.querySelector("output");
  const body = new URLSearchParams(new FormData(form));
  const options = { method: "POST", body, headers: { accept: "application/json" } };
  output.replaceChildren();
  const action = new URL(form.getAttribute("action"), location);
  const once = action.searchParams.get("once");
  try {
    const answer = await ask(action, options);
    for (const each of [draft, `${draft} once`]) sessionStorage.removeItem(each);
    sessionStorage.setItem("notice", answer.notice ?? form.dataset.done);
    if (new URL(answer.location, location).href !== location.href) {
      dialog.close();
      return location.assign(answer.location);
    }
    await refresh();
    dialog.close();
    showNotice();
  } catch (problem) {
    if (problem.unsure && once) sessionStorage.setItem(`${draft} once`, once);
    showProblem(output, problem);
  }
}

async function sendMany(form) {
  const output = form.querySelector("output");
  const [back, button] = form.querySelector("footer").children;
  output.replaceChildren();
  back.textContent = "Stop";
  stopped = false;
  try {
    await sendBatches(form, () => stopped);
    await refresh();
  } catch (problem) {
    showProblem(output, problem);
  }
  back.textContent = "Close";
  if (batchesOf(form).length) {
    if (!output.textContent) output.textContent = "Stopped. The others have not been touched.";
    button.textContent = "Go on";
  } else if (form.querySelector(".outcome p ~ p")) {
    // Some were refused or skipped, so the dialog stays until that has been read.
    const [title, sentence] = form.querySelectorAll("h2, .outcome p");
    title.textContent = sentence.textContent;
    const proposal = form.querySelectorAll(":scope > :not(h2, .outcome, footer)");
    for (const each of [button, sentence, ...proposal]) each.remove();
    back.focus();
  } else {
    sessionStorage.setItem("notice", form.querySelector(".outcome p").textContent);
    dialog.close();
    showNotice();
  }
}

function showProblem(output, problem) {
  const advice = " This may or may not have been done. It is safe to send it again.";
  tell(output, problem, "", problem.unsure ? advice : "");
  refresh();
}

function showNotice() {
  const text = sessionStorage.getItem("notice");
  sessionStorage.removeItem("notice");
  if (text) {
    Object.assign(notice, { textContent: text, hidden: false });
    for (const animation of notice.getAnimations()) animation.currentTime = 0;
  }
}

// Runs `work` unless other work is still under way.
async function alone(work) {
  if (busy) return;
  document.body.ariaBusy = busy = true;
  try {
    await work();
  } finally {
    busy = false;
    document.body.ariaBusy = null;
  }
}

document.addEventListener("click", (event) => {
  const control = event.target.closest("a, button, .check");
  if (!control) return;
  // Ignore a double click's second click, which lands on whatever the first put under the pointer.
  if (event.detail > 1 && control.closest(".dialog, [aria-haspopup]")) return event.preventDefault();
  if (control.matches("[aria-haspopup]")) {
    event.preventDefault();
    alone(() => open(control.href));
  } else if (control.matches("dialog [data-close]")) {
    event.preventDefault();
    if (busy) stopped = true;
    else dialog.close();
  }
});
document.addEventListener("keydown", (event) => {
  if (event.repeat && event.key === "Enter" && !event.target.matches("textarea")) {
    event.preventDefault();
  } else if (event.key === " " && event.target.matches("a[role=button]")) {
    event.preventDefault();
    event.target.click();
  }
});
dialog.addEventListener("cancel", (event) => {
  stopped = true;
  if (busy) event.preventDefault();
});
dialog.addEventListener("input", ({ target }) => {
  const typed = Object.fromEntries(boxes(target.form).map((box) => [box.name, box.value]));
  sessionStorage.setItem(draft, JSON.stringify(typed));
});
dialog.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method === "dialog") return;
  event.preventDefault();
  if (form.method === "get") alone(() => open(`confirm?${new URLSearchParams(new FormData(form))}`));
  else alone(() => (batchesOf(form).length ? sendMany(form) : send(form)));
});
showNotice();
