// Asks for a token.
import { h } from "./dom.js";
import { signIn } from "./session.js";

/** `reason` says why the person is asked, if they may not expect it. */
export function signInPage(onSignedIn, reason) {
  // The field has no name, so no submission can put the token in a link.
  const token = h("input", {
    id: "token", type: "password", required: true, autocomplete: "off", "aria-describedby": "refusal", "data-focus": true,
  });
  const refusal = h("p", { id: "refusal", class: "refusal", role: "alert" });

  async function submit(event) {
    event.preventDefault();
    try {
      await signIn(token.value.trim());
      return onSignedIn();
    } catch (error) {
      refusal.textContent = error.status === 401 ? "The server does not accept this token." : error.message;
    }
    token.setAttribute("aria-invalid", "true");
    token.select();
  }

  return h("form", { class: "card stack sign-in", onsubmit: submit },
    h("h1", {}, "Sign in"),
    h("p", { class: "muted" }, reason && `${reason} `, "Paste your token to see the skills that you are granted."),
    h("div", { class: "field" }, h("label", { for: "token" }, "Token"), token, refusal),
    h("button", { class: "button primary" }, "Sign in"),
    h("p", { class: "muted small" }, "No token? An admin makes one with ", h("code", {}, "skctl token NAME"),
      ". The link that ", h("code", {}, "skctl serve"), " prints signs you in once."));
}
