// A plan's parameters as fields.

import { field, h } from "./dom.js";
import { asText } from "./json.js";

/** The questions still speak of the values that they were asked with, so other values are said first. */
export function changedParameters({ plan, parameters }) {
  const changes = Object.entries(parameters)
    .filter(([name, value]) => asText(value) !== asText(plan.parameters[name]))
    .map(([name, value]) => `${name.replaceAll("_", " ")} is ${asText(value)}, not ${asText(plan.parameters[name])}`);
  return changes.length > 0 && h("p.warning", h("strong", "Changed "), `${changes.join("; ")}.`);
}

/** What is typed goes into `values`. The server checks it against the type of the default. */
export function parameterFields(defaults, values) {
  const one = ([name, usual]) => {
    const [isSwitch, value] = [typeof usual === "boolean", values[name] ?? usual];
    const oninput = ({ target }) => (values[name] = isSwitch ? target.checked : target.value);
    const input = h(
      "input",
      isSwitch ? { type: "checkbox", checked: value, oninput } : { value: asText(value), oninput },
    );
    return field(name.replaceAll("_", " "), input);
  };
  return h("fieldset.fields", { "aria-label": "Parameters" }, Object.entries(defaults).map(one));
}
