// Light or dark: the system's choice, until the reader makes another.

const THEME_ITEM = "bitspike-theme";
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const systemTheme = () => (systemIsDark.matches ? "dark" : "light");
const root = document.documentElement;

function apply() {
  root.dataset.theme = localStorage.getItem(THEME_ITEM) ?? systemTheme();
  dispatchEvent(new Event("themechange"));
}

export function followTheme(button) {
  button.onclick = () => {
    const other = root.dataset.theme === "dark" ? "light" : "dark";
    if (other === systemTheme()) localStorage.removeItem(THEME_ITEM);
    else localStorage.setItem(THEME_ITEM, other);
    apply();
  };
  systemIsDark.addEventListener("change", apply);
  apply();
}

/** A colour of the style sheet, for drawing on a canvas. */
export const colour = (name) => getComputedStyle(root).getPropertyValue(`--${name}`).trim();
