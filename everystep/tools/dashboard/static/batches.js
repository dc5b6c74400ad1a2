// Sends the form of an action on many runs, a batch at a time, and shows how far it has got.

import { ask } from "./requests.js";

export const batchesOf = (form) => form.querySelectorAll("[name^='batch.']");

// A batch leaves the form once it is answered, so sending the form again goes on from there.
export async function sendBatches(form, isStopped) {
  const options = form.querySelectorAll("[type=checkbox]:checked");
  const outcome = form.querySelector(".outcome");
  for (const batch of batchesOf(form)) {
    if (isStopped()) return;
    const fields = [batch, ...options, ...outcome.querySelectorAll("input")];
    const body = new URLSearchParams(fields.map((field) => [field.name, field.value]));
    const request = { method: "POST", body, headers: { accept: "application/json" } };
    const answer = (await ask(form.getAttribute("action"), request)).querySelector(".outcome");
    answer.querySelector("ul")?.prepend(...outcome.querySelectorAll("li"));
    outcome.replaceChildren(...answer.children);
    batch.remove();
  }
}
