// Asking the server of `segkit label`. The page's own address holds the token, so addresses here are relative.
"use strict";

// Another tab or program has changed what the request was based on.
class Conflict extends Refusal {}
class NoServer extends Refusal {}

function serverHasStopped() {
  throw new NoServer(
    "The server has stopped, so settings and classes cannot change. Run segkit label again to save your work.",
  );
}

// The token of this folder's server that has this salt. labelling/access.py explains it.
async function tokenFor(salt) {
  const [secret, text] = [app.data.folder.key, `${location.port} ${salt}`].map(fromLatin1);
  const key = await crypto.subtle.importKey("raw", secret, { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
  const signature = new Uint8Array(await crypto.subtle.sign("HMAC", key, text));
  return Array.from(signature.subarray(0, 20), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

// A restarted server refuses the old token. If it takes the new one, that becomes the page's address.
async function reconnect(salt) {
  const root = `/${await tokenFor(salt)}/`;
  if (!(await fetch(`${root}ping`).catch(serverHasStopped)).ok) serverHasStopped();
  history.replaceState(null, "", root + location.search);
  dispatchEvent(new Event("reconnected"));
}

async function ask(method, what, query = {}, body = undefined) {
  const send = () => fetch(`${what}?${new URLSearchParams(query)}`, { method, body }).catch(serverHasStopped);
  let response = await send();
  // Other requests rest on what the last server said, so they wait until the state has been asked for again.
  if (response.status === 403 && what === "state") response = await reconnect(response.headers.get("Salt")).then(send);
  if (response.status === 403) serverHasStopped();
  if (!response.ok) throw new (response.status === 409 ? Conflict : Refusal)(await response.text());
  return response;
}

// It may also stop in the middle of an answer.
const askJson = async (...request) => (await ask(...request)).json().catch(serverHasStopped);
const bytesOf = async (response) => new Uint8Array(await response.arrayBuffer().catch(serverHasStopped));
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
