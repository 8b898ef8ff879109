// What the browser keeps between visits. An image's history goes to IndexedDB, edit by edit, under a hash of its name
// and pixels: so it outlives the page's file. Small settings go to localStorage.
"use strict";

const STORAGE_VERSION = 1;

// A setting is only a convenience, so a browser that refuses to keep it is no error.
function readSetting(key) {
  try {
    return JSON.parse(localStorage.getItem(`segkit-${STORAGE_VERSION}-${key}`));
  } catch {
    return null;
  }
}

function writeSetting(key, value) {
  try {
    localStorage.setItem(`segkit-${STORAGE_VERSION}-${key}`, JSON.stringify(value));
  } catch {}
}

function outcomeOf(request) {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

async function openDatabase(name, stores) {
  const request = indexedDB.open(name, STORAGE_VERSION);
  request.onupgradeneeded = () => stores.forEach((store) => request.result.createObjectStore(store));
  return outcomeOf(request);
}

// The store "heads" has one record an image, which lists its edits. The store "edits" has those.
class StoredHistory {
  database = null;
  storedIds = new Set();
  stamp = null; // of the head that this tab last wrote or read
  hasFailed = false;

  constructor(key, onFailure) {
    Object.assign(this, { key, onFailure });
  }

  fail() {
    this.hasFailed = true;
    this.onFailure();
  }

  async open() {
    try {
      this.database = await openDatabase("segkit-explorer", ["heads", "edits"]);
    } catch {
      this.fail();
    }
  }

  // The stored work, or null if there is none that this tab has not seen. Edits that were dropped are deleted here.
  async readIfNewer() {
    if (!this.database) return null;
    try {
      const transaction = this.database.transaction(["heads", "edits"], "readwrite");
      const [known, head] = [this.stamp, await outcomeOf(transaction.objectStore("heads").get(this.key))];
      if (!head || head.stamp === known) return null;
      const store = transaction.objectStore("edits");
      const found = await outcomeOf(store.getAll(IDBKeyRange.bound([this.key], [this.key, []])));
      if (this.stamp !== known) return null; // this tab has made an edit meanwhile
      const editsById = new Map(found.map((edit) => [edit.id, edit]));
      this.storedIds = new Set(head.ids);
      this.stamp = head.stamp;
      for (const { id } of found) if (!this.storedIds.has(id)) store.delete([this.key, id]);
      const edits = head.ids.map((id) => editsById.get(id));
      return edits.every(Boolean) ? { ...head, edits } : null;
    } catch {
      this.fail();
      return null;
    }
  }

  // `given` is what the page's file asked to start from, so that it is applied only once.
  write({ edits, position, scheme }, given) {
    if (!this.database) return;
    try {
      const transaction = this.database.transaction(["heads", "edits"], "readwrite");
      const ids = edits.map((edit) => edit.id);
      for (const edit of edits)
        if (!this.storedIds.has(edit.id)) transaction.objectStore("edits").put(edit, [this.key, edit.id]);
      this.stamp = Math.random();
      transaction.objectStore("heads").put({ stamp: this.stamp, ids, position, scheme, given }, this.key);
      transaction.oncomplete = () => {
        this.storedIds = new Set(ids);
        this.hasFailed = false;
      };
      transaction.onabort = () => this.fail();
      transaction.commit(); // at once, in case the page is being closed
    } catch {
      this.fail();
    }
  }
}
