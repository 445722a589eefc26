"""Read a report in real Chromium."""

from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

from support.outside import program


@contextmanager
def report_reader():
    """Yield a function that opens a report. Any request or console message fails the test."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"))

        def read(path="out/index.html", **options):
            url, trouble = Path(path).absolute().as_uri(), []
            page = browser.new_page(offline=True, **options)
            page.on("request", lambda request: request.url == url or trouble.append(request.url))
            page.on("console", lambda message: trouble.append(message.text))
            page.on("pageerror", trouble.append)
            page.on("dialog", trouble.append)
            page.goto(url)
            assert trouble == []
            return page

        yield read
        browser.close()


def words(page, selector):
    """The text of all that matches, with white space as single spaces."""
    return " ".join(" ".join(page.locator(selector).all_text_contents()).split())


def figures(page):
    """The first screen's figures, by label."""
    labels = page.locator(".figures dt").all_inner_texts()
    return dict(zip(labels, page.locator(".figures .value").all_inner_texts(), strict=True))


def table(page, selector):
    """The cells of each row of a table's body."""
    rows = page.locator(f"{selector} tbody tr").evaluate_all(
        "rows => rows.map(row => [...row.cells].map(cell => cell.innerText))"
    )
    return [[" ".join(cell.split()) for cell in row] for row in rows]
