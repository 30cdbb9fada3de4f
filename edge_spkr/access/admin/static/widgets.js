// The admin page's tables, its notice and its one dialog.
import { $ } from "./screen.js";

export const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

export function notify(text, isGood = false) {
  Object.assign($("notice"), { textContent: text, className: isGood ? "good" : "" });
  if (text) scrollTo(0, 0);
}

// Only cells that have changed are replaced, so that a refresh takes no button from under a finger or the focus.
export function fill(id, rows) {
  const table = $(id);
  while (table.rows.length > rows.length) table.deleteRow(-1);
  for (const [number, cells] of rows.entries()) {
    const row = table.rows[number] ?? table.insertRow();
    for (const [column, content] of cells.entries()) {
      const fresh = element("td");
      fresh.append(...[content].flat());
      const shown = row.cells[column] ?? row.insertCell();
      if (!shown.isEqualNode(fresh)) shown.replaceWith(fresh);
    }
  }
}

// Within the page, as the browser's own dialog would stop the timer that signs out. It shows the fieldsets named in
// `fields`, and a list of `choices` if there are several. Enter in a field says yes; with no field, the focus is on no.
// If `save` is refused, the dialog says why and keeps what was typed. Returns whether the answer was yes.
export async function ask(text, yes, { fields = [], choices = [], chosen = choices[0]?.[0], save } = {}) {
  const dialog = $("question");
  const shown = choices.length > 1 ? ["choosing", ...fields] : fields;
  $("question-text").textContent = text;
  $("question-error").textContent = "";
  $("yes").textContent = yes;
  $("choice").replaceChildren(...choices.map(([value, label]) => new Option(label, value, false, value === chosen)));
  for (const each of dialog.querySelectorAll("fieldset")) each.hidden = each.disabled = !shown.includes(each.id);
  try {
    for (;;) {
      dialog.returnValue = "";
      dialog.showModal();
      if (!shown.length) $("no").focus();
      await new Promise((resolve) => (dialog.onclose = resolve));
      if (dialog.returnValue !== "yes") return false;
      try {
        await save?.($("choice").value);
        return true;
      } catch (error) {
        if (error.status !== 400) throw error;
        $("question-error").textContent = error.message;
      }
    }
  } finally {
    dialog.querySelector("form").reset();
  }
}

$("no").onclick = () => $("question").close("");
