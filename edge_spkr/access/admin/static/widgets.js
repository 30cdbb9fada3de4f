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

// Within the page, as the browser's own dialog would stop the timer that signs out. `fields` names a fieldset to show.
// Enter in a field says yes. With no field, the focus is on no.
export function ask(text, yes, fields = "") {
  const dialog = $("question");
  $("question-text").textContent = text;
  $("yes").textContent = yes;
  for (const each of dialog.querySelectorAll("fieldset")) each.hidden = each.disabled = each.id !== fields;
  dialog.returnValue = "";
  dialog.showModal();
  if (!fields) $("no").focus();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

$("no").onclick = () => $("question").close("");
