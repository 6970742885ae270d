import type { Exchange } from "caravanserai/routes";

const TITLES = new Map([
  ["1", "The Travels of Marco Polo"],
  ["2", "Pride & Prejudice"],
  ["3", "The Rihla"],
]);

const escapeHtml = (text: string): string =>
  text.replaceAll(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);

const page = (id: string, answer: string): string => `<!doctype html>
<html lang="en">
<title>Books</title>
<form>
  <label>Book number <input name="bookId" value="${escapeHtml(id)}" required></label>
  <button>Find</button>
</form>
<p>${escapeHtml(answer)}</p>
</html>
`;

export class BookService {
  process(x: Exchange): void {
    // Query parameters arrive as headers, whose names ignore letter case.
    const id = String(x.headers.get("bookId") ?? "").trim();
    const title = TITLES.get(id);
    x.headers.set("Content-Type", "text/html; charset=utf-8");
    if (id === "") {
      x.body = page(id, `We have books 1 to ${TITLES.size}.`);
    } else if (title === undefined) {
      x.headers.set("CamelHttpResponseCode", 404);
      x.body = page(id, `There is no book ${id}.`);
    } else {
      x.body = page(id, `Book ${id} is ${title}.`);
    }
  }
}
