// Signing in and out. The session is kept in localStorage, which only this scheme, host and port can read.
// A cookie would be sent to every other port of the host as well.

const KEY = "agent-skills.session";
const CODE = /^#code=([^&]*)/;

/** The headers that sign a request in. */
export function headers() {
  const session = localStorage.getItem(KEY);
  return session ? { Authorization: `Bearer ${session}` } : {};
}

/** Trades the link's code, if it has one, and resolves to whether the person is signed in. */
export async function start() {
  const code = CODE.exec(location.hash)?.[1];
  if (code !== undefined) {
    history.replaceState(null, "", `${location.pathname}#/`);
    // A spent link leaves an earlier session as it was.
    if (await open({ code }).then(() => true, () => false)) return true;
  }
  if (!localStorage.getItem(KEY)) return false;
  // A server that is down has signed nobody out.
  const response = await fetch("/v1/me", { headers: headers() }).catch(() => null);
  if (response?.status !== 401) return true;
  localStorage.removeItem(KEY);
  return false;
}

/** Trades a token, which is not kept. Rejects with an Error that has `status` and a message to show. */
export function signIn(token) {
  return open({ token });
}

/** Ends the session, here and on the server. */
export async function signOut() {
  const signed = headers();
  localStorage.removeItem(KEY);
  await fetch("/v1/session", { method: "DELETE", headers: signed, keepalive: true }).catch(() => null);
}

async function open(proof) {
  const response = await fetch("/v1/session", {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(proof),
  });
  const answer = await response.json().catch(() => ({}));
  if (!response.ok) {
    const message = answer.error?.message ?? `the server answered ${response.status}`;
    throw Object.assign(new Error(message), { status: response.status });
  }
  localStorage.setItem(KEY, answer.session);
}

// A link pasted into an open tab loads nothing by itself.
addEventListener("hashchange", (event) => {
  if (!CODE.test(location.hash)) return;
  event.stopImmediatePropagation();
  location.reload();
});

// Another tab signed out, or in as someone else.
addEventListener("storage", (event) => {
  if (event.key === KEY) location.reload();
});
