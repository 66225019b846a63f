"""Opens a page in Chromium, and reads it as a person would."""

import csv
import io
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect

expect.set_options(timeout=30_000)


@contextmanager
def opened(browser, path, width=1100, address="", **options):
    """Fails on any error, warning, dialog or request, whatever the test went on to do."""
    url, trouble = Path(path).as_uri(), []
    with browser.new_context(viewport={"width": width, "height": 900}, offline=True, **options) as context:
        page = context.new_page()
        page.set_default_timeout(60_000)
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(error.stack))
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url == url or trouble.append(request.url))
        page.goto(url + address)
        page.wait_for_selector("body[data-ready], #answer")
        yield page
    assert trouble == []


def column(page, table, place=1):
    return page.locator(f"#{table}-table td:nth-child({place})").all_text_contents()


def labels(page, figure):
    return page.locator(f"#{figure}-figure svg text").all_text_contents()


def saved(page, button):
    with page.expect_download() as download:
        button.click()
    return Path(download.value.path()).read_bytes()


def saved_rows(page, button):
    return list(csv.reader(io.StringIO(saved(page, button).decode("utf-8-sig"), newline="")))


def clipped(page):
    """Whatever part of a figure or a table is out of sight."""
    return page.evaluate(
        """() => [...document.querySelectorAll("figure svg text, figure .plot, td")].filter(node => {
            const outer = node.parentNode.closest("svg, .frame, .rows");
            const [own, frame] = [node, outer].map(each => each.getBoundingClientRect());
            const beyond = own.left < frame.left - 1 || own.right > frame.right + 1;
            return own.width && (beyond || (outer.matches("svg") && own.top < frame.top - 1));
        }).map(node => `${node.closest("[id$=-figure], [id$=-table]").id}: ${node.textContent}`)"""
    )


def point_at(page, mark):
    """Plotly covers its marks with a layer that takes the mouse."""
    mark.evaluate("node => node.scrollIntoView({block: 'center'})")
    box = mark.bounding_box()
    place = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(*place, steps=3)
    page.wait_for_timeout(100)  # Plotly follows the mouse only every 50 ms
    expect(mark.locator("xpath=ancestor::figure").locator(".hovertext")).to_be_visible()
    return place
