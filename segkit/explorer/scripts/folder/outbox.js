// The changes to a folder's masks that are not on the disk yet, from all its tabs and images. They wait in IndexedDB,
// and whichever tab reaches the server saves them all.
"use strict";

class Outbox {
  database = null;
  unstored = []; // this tab's changes, until the browser has taken them
  hasFailed = false; // to take them
  storedCount = 0;
  lastTime = 0;

  constructor(folderKey) {
    this.name = `segkit-outbox-${folderKey}`;
  }

  async open() {
    this.database = await openDatabase(this.name, ["changes"]).catch(() => null);
  }

  get isEmpty() {
    return !this.unstored.length && !this.storedCount;
  }

  // Whether closing the tab would lose work.
  get isAtRisk() {
    return this.hasFailed && this.unstored.length > 0;
  }

  // Only one tab at a time may take changes out.
  alone(action) {
    return navigator.locks.request(this.name, action);
  }

  // Any that could not be stored before are tried again with it, so that none is saved before an earlier one.
  add(change) {
    this.lastTime = Math.max(Date.now(), this.lastTime + 1);
    const changes = (this.unstored = [...this.unstored, { ...change, key: [this.lastTime, Math.random()] }]);
    try {
      const transaction = this.database.transaction("changes", "readwrite");
      for (const each of changes) transaction.objectStore("changes").put(each, each.key);
      transaction.oncomplete = () => {
        this.storedCount += changes.length;
        this.unstored = this.unstored.filter((each) => !changes.includes(each));
        this.hasFailed = false;
      };
      transaction.onabort = () => (this.hasFailed = true);
      transaction.commit(); // at once, in case the page is being closed
    } catch {
      this.hasFailed = true;
    }
  }

  // Gives `otherwise` if the browser has no storage, or has just cleared it.
  async inStore(mode, request, otherwise) {
    try {
      return await outcomeOf(request(this.database.transaction("changes", mode).objectStore("changes")));
    } catch (error) {
      if (this.database && error.name !== "InvalidStateError") throw error;
      return otherwise;
    }
  }

  async count() {
    this.storedCount = await this.inStore("readonly", (store) => store.count(), 0);
  }

  // Oldest first.
  async list() {
    const stored = await this.inStore("readonly", (store) => store.getAll(), []);
    return [...stored, ...this.unstored].sort((a, b) => indexedDB.cmp(a.key, b.key));
  }

  async remove(changes) {
    this.unstored = this.unstored.filter(({ key }) => changes.every((each) => indexedDB.cmp(each.key, key)));
    await this.inStore("readwrite", (store) => changes.map(({ key }) => store.delete(key)).at(-1));
  }
}
