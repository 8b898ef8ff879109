// Small helpers for the page and its worker.
"use strict";

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const sum = (values) => values.reduce((total, value) => total + value, 0);
const largest = (values) => values.reduce((most, value) => Math.max(most, value), -Infinity);
const smallest = (values) => values.reduce((least, value) => Math.min(least, value), Infinity);
const whole = (number) => number.toLocaleString("en");
const counted = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
const byId = (id) => document.getElementById(id);
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
const fromTemplate = (id) => byId(id).content.firstElementChild.cloneNode(true);

// An error whose message is meant for the user.
class Refusal extends Error {}

function fromBase64(text) {
  const letters = atob(text);
  const bytes = new Uint8Array(letters.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = letters.charCodeAt(i);
  return bytes;
}

async function throughStream(parts, transform) {
  return new Uint8Array(await new Response(new Blob(parts).stream().pipeThrough(transform)).arrayBuffer());
}

const inflate = (parts) => throughStream(parts, new DecompressionStream("deflate"));
const deflate = (parts) => throughStream(parts, new CompressionStream("deflate"));

// An array as contents.py packs it.
async function unpack(text, ArrayType) {
  return new ArrayType((await inflate([fromBase64(text)])).buffer);
}

// Keeps the work for `key`, and does it again only for another one.
function rememberLast(compute) {
  let [lastKey, lastResult] = [null, null];
  return (...key) => {
    if (!lastKey || key.some((part, i) => part !== lastKey[i])) [lastKey, lastResult] = [key, compute(...key)];
    return lastResult;
  };
}
