// A plan's parameters as fields.

import { field, h } from "./dom.js";
import { asText } from "./json.js";

/** What is typed goes into `values`. The server checks it against the type of the default. */
export function parameterFields(defaults, values) {
  const one = ([name, usual]) => {
    const [isSwitch, value] = [typeof usual === "boolean", values[name] ?? usual];
    const oninput = ({ target }) => (values[name] = isSwitch ? target.checked : target.value);
    const input = h(
      "input",
      isSwitch ? { type: "checkbox", checked: value, oninput } : { value: asText(value), oninput },
    );
    const label = field(name.replaceAll("_", " "), input);
    if (asText(value) !== asText(usual))
      label.append(h("span.changed", `The question was asked with ${asText(usual)}`));
    return label;
  };
  return h("fieldset.fields", { "aria-label": "Parameters" }, Object.entries(defaults).map(one));
}
