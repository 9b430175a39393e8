// Keeps the token's secret until it is signed out, here or anywhere else.

const [key, markKey] = ["usher.token", "usher.signed-out-before"];

const otherTabs = new BroadcastChannel("usher.sign-out");

export function secret() {
  return sessionStorage.getItem(key) ?? localStorage.getItem(key) ?? "";
}

/**
 * @param {string} value
 * @param {boolean} lasting Whether it outlives this tab.
 */
export function keepSecret(value, lasting) {
  const storage = lasting ? localStorage : sessionStorage;
  storage.setItem(key, value);
  storage.setItem(markKey, "new");
}

export function forgetSecret() {
  for (const storage of [sessionStorage, localStorage]) {
    storage.removeItem(key);
    storage.removeItem(markKey);
  }
}

/**
 * Reports whether the token has been signed out since it was typed in here. Only the servers' times are compared.
 * @param {Caller} caller
 */
export function isSignedOut({ SignedOutAt }) {
  const storage = sessionStorage.getItem(key) ? sessionStorage : localStorage;
  const last = SignedOutAt ? Date.parse(SignedOutAt) : 0;
  if (storage.getItem(markKey) === "new") storage.setItem(markKey, String(last));
  return last > Number(storage.getItem(markKey));
}

export function signOutOtherTabs() {
  otherTabs.postMessage(null);
}

/**
 * @param {() => void} signedOut
 * @param {AbortSignal} signal
 */
export function onSignOutInAnotherTab(signedOut, signal) {
  otherTabs.addEventListener("message", signedOut, { signal });
}

/** @param {Caller} caller */
export function isLimited({ Token: token }) {
  return Boolean(token?.Tenant || token?.Namespaces?.length || token?.Queues?.length);
}
