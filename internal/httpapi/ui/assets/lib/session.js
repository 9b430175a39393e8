// Keeps the token's secret, and says what the token may do. The server has the last word on that.

const key = "usher.token";

export function secret() {
  return sessionStorage.getItem(key) ?? localStorage.getItem(key) ?? "";
}

/**
 * @param {string} value
 * @param {boolean} lasting Whether it outlives this tab.
 */
export function keepSecret(value, lasting) {
  (lasting ? localStorage : sessionStorage).setItem(key, value);
}

export function forgetSecret() {
  sessionStorage.removeItem(key);
  localStorage.removeItem(key);
}

/**
 * Reports whether a token may hold, release and stop a job that it can see.
 * @param {Token | null} token
 * @param {{ID: string, Tenant: string}} job
 */
export function mayControl(token, job) {
  return !token || (token.Role !== "read" && job.ID !== "" && (!token.Tenant || token.Tenant === job.Tenant));
}

/** @param {Token | null} token */
export function isLimited(token) {
  return Boolean(token?.Tenant || token?.Namespaces?.length || token?.Queues?.length);
}

/** @param {Token | null} token */
export function isFullAdmin(token) {
  return !token || (token.Role === "admin" && !isLimited(token));
}
