// Commands to paste into a shell. Each names this server, so that it acts on what the page shows whatever the shell's defaults are.

/** @param {string | number} word */
function quoted(word) {
  return /^[\w@%+:,./-]+$/.test(String(word)) ? String(word) : `'${String(word).replaceAll("'", `'\\''`)}'`;
}

/**
 * @param {string} verb Such as "queue resume".
 * @param {Record<string, string | number | boolean>} flags
 * @param {string[]} operands
 */
export function commandLine(verb, flags = {}, ...operands) {
  const options = Object.entries({ address: location.origin, ...flags }).flatMap(([name, value]) => {
    if (typeof value === "boolean") return value ? [`-${name}`] : [];
    return [`-${name}`, quoted(value)];
  });
  const divider = verb === "run" || operands.some((operand) => operand.startsWith("-")) ? ["--"] : [];
  return ["usher", verb, ...options, ...divider, ...operands.map(quoted)].join(" ");
}

/** @param {string[]} words */
export function shellLine(words) {
  return words.map(quoted).join(" ");
}

/**
 * Adds this server's address to the commands that its messages suggest.
 * @param {string} message
 */
export function withAddress(message) {
  const suggestion = /"usher ((?:acl token|acl|namespace|plugin|queue|server) [a-z]+)"/g;
  return message.replace(suggestion, (_, verb) => `"${commandLine(verb)}"`);
}
