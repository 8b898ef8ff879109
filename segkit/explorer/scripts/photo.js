// The photograph, in tiles. Each has smaller copies, so that a distant view is both quick and smooth.
"use strict";

class Photo {
  static async unpack({ type, tiles }) {
    const decode = async ({ top, left, bytes }) => {
      return { top, left, copies: [await createImageBitmap(new Blob([fromBase64(bytes)], { type }))] };
    };
    return new Photo(await Promise.all(tiles.map(decode)));
  }

  constructor(tiles) {
    this.tiles = tiles;
  }

  // Each copy is half as wide as the one before it.
  static copyOf(tile, halvings) {
    while (tile.copies.length <= halvings) {
      const larger = tile.copies.at(-1);
      const smaller = new OffscreenCanvas(Math.ceil(larger.width / 2), Math.ceil(larger.height / 2));
      smaller.getContext("2d").drawImage(larger, 0, 0, smaller.width, smaller.height);
      tile.copies.push(smaller.transferToImageBitmap());
    }
    return tile.copies[halvings];
  }

  // `density` is how many of the canvas's pixels make one of the page's.
  draw(canvas, view, density) {
    const pen = canvas.getContext("2d");
    const scale = view.scale * density;
    const halvings = Math.max(0, Math.floor(-Math.log2(scale)));
    pen.clearRect(0, 0, canvas.width, canvas.height);
    pen.imageSmoothingEnabled = scale < 2 && scale !== 1;
    // Tiles end on whole pixels, so that no seam shows.
    const across = (x) => Math.round(view.left * density + x * scale);
    const down = (y) => Math.round(view.top * density + y * scale);
    for (const tile of this.tiles) {
      const [left, right] = [across(tile.left), across(tile.left + tile.copies[0].width)];
      const [top, bottom] = [down(tile.top), down(tile.top + tile.copies[0].height)];
      if (right < 0 || bottom < 0 || left > canvas.width || top > canvas.height) continue;
      pen.drawImage(Photo.copyOf(tile, halvings), left, top, right - left, bottom - top);
    }
  }

  // Full-size copies for the worker, which takes them over.
  fullSizeTiles() {
    return Promise.all(
      this.tiles.map(async ({ top, left, copies }) => ({ top, left, bitmap: await createImageBitmap(copies[0]) })),
    );
  }
}
