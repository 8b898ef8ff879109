// The line below the pictures.
"use strict";

function say(text, { isError = false } = {}) {
  byId("message").textContent = text;
  byId("message").classList.toggle("error", isError);
}

function complain(error) {
  if (!(error instanceof Refusal)) console.error(error);
  say(error instanceof Refusal ? error.message : `That failed: ${error.message}`, { isError: true });
}

// Runs what the user asked for, and shows why if it fails.
async function attempt(action) {
  try {
    return await action();
  } catch (error) {
    complain(error);
  }
}
