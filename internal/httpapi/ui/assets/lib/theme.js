// Light or dark follows the system until the visitor picks the other.

const key = "usher.theme";

export function applyTheme() {
  document.documentElement.style.colorScheme = localStorage.getItem(key) ?? "";
}

export function toggleTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const other = (localStorage.getItem(key) ?? system) === "dark" ? "light" : "dark";
  if (other === system) localStorage.removeItem(key);
  else localStorage.setItem(key, other);
  applyTheme();
}
