// Asking the server of `segkit label`. The page's own address holds the token, so addresses here are relative.
"use strict";

// Another tab or program has changed what the request was based on.
class Conflict extends Refusal {}
class NoServer extends Refusal {}

function serverHasStopped() {
  throw new NoServer("The server has stopped. Run segkit label again: this browser keeps what is not saved yet.");
}

async function ask(method, what, query = {}, body = undefined) {
  const address = `${what}?${new URLSearchParams(query)}`;
  const response = await fetch(address, { method, body }).catch(serverHasStopped);
  if (response.status === 403) serverHasStopped();
  if (!response.ok) throw new (response.status === 409 ? Conflict : Refusal)(await response.text());
  return response;
}

// It may also stop in the middle of an answer.
const askJson = async (...request) => (await ask(...request)).json().catch(serverHasStopped);
const bytesOf = async (response) => new Uint8Array(await response.arrayBuffer().catch(serverHasStopped));
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
