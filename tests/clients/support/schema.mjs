// Holds the adapter's messages to the protocol's own schema.

import fs from "node:fs";

import Ajv from "ajv-draft-04";

import { setting } from "./world.mjs";

const { definitions } = JSON.parse(fs.readFileSync(setting("HSX_DAP_SCHEMA"), "utf8"));
const ajv = new Ajv({ strict: false, validateFormats: false, validateSchema: false });
ajv.addSchema({ definitions }, "dap");

function definitionOf({ type, event, command, success }) {
  const [name, kind] = type === "event" ? [event, "Event"] : [success ? command : "error", "Response"];
  const own = name.replace(/^./, (first) => first.toUpperCase()) + kind;
  return own in definitions ? own : kind;
}

/** What is wrong with a message, if anything. */
export function complaint(message) {
  const validate = ajv.getSchema(`dap#/definitions/${definitionOf(message)}`);
  return validate(message)
    ? undefined
    : `${ajv.errorsText(validate.errors)} in ${JSON.stringify(message).slice(0, 500)}`;
}
