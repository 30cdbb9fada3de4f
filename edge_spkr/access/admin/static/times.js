// The fields for a guest's days and hours.
import { $ } from "./screen.js";
import { element } from "./widgets.js";

const DAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];

export function addTimes(fieldset) {
  fieldset.append($("times-fields").content.cloneNode(true));
  for (const day of DAYS) {
    const label = element("label", { textContent: day });
    label.append(element("input", { type: "checkbox", value: day.toLowerCase() }));
    fieldset.querySelector(".days").append(label);
  }
}

export function readTimes(fieldset) {
  const { start, until, from, to } = fieldset.elements;
  const days = [...fieldset.querySelectorAll(":checked")].map((box) => box.value).join();
  const hours = from.value || to.value ? `${from.value || "00:00"}-${to.value || "24:00"}` : "";
  return { start: start.value, until: until.value, days, hours };
}

export function writeTimes(fieldset, person) {
  const { start, until, from, to } = fieldset.elements;
  start.value = person.start?.split(" ")[0] ?? "";
  until.value = person.until?.split(" ")[0] ?? "";
  [from.value, to.value] = (person.hours ?? "-").split("-");
  for (const box of fieldset.querySelectorAll(".days input")) box.checked = Boolean(person.days?.includes(box.value));
}
