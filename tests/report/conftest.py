"""A real browser, and what every page must pass in it."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

OFFLINE = "background-networking component-update sync quic gpu"
PHONE, A4 = 360, 703  # pixels; the latter between the page's margins

CUT_OFF = """[document.documentElement, ...document.querySelectorAll('.scroll, td, dd')]
    .filter(e => e.scrollWidth > e.clientWidth + 1).map(e => e.textContent.trim().slice(0, 80))"""
HIDDEN = "[...document.querySelectorAll('td:not(:empty)')].some(e => !e.checkVisibility())"
# Text needs a contrast of 4.5 with what is behind it, as WCAG 2 has it; a method's dot needs 1.5.
FAINT = """() => {
    const canvas = document.createElement('canvas').getContext('2d', {willReadFrequently: true});
    const light = colour => {
        canvas.fillStyle = colour;
        canvas.fillRect(0, 0, 1, 1);
        const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map(c => (c / 255) ** 2.2);
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    };
    const behind = e => {
        const colour = getComputedStyle(e).backgroundColor;
        return colour === 'rgba(0, 0, 0, 0)' ? behind(e.parentElement) : colour;
    };
    return [...document.querySelectorAll('main :not(svg *)')].filter(e => {
        const dot = e.matches('td i'), style = getComputedStyle(e);
        const ink = dot ? style.backgroundColor : style.color;
        const ratio = light(ink) / light(behind(dot ? e.parentElement : e));
        return Math.max(ratio, 1 / ratio) < (dot ? 1.5 : 4.5);
    }).map(e => e.outerHTML.slice(0, 80));
}"""
SMALLEST = """Math.min(...[...document.querySelectorAll('main :not(.scroll)')]
    .map(e => parseFloat(getComputedStyle(e).fontSize)))"""
# A figure has 200 pixels an inch and text of 7.5 points, which must come out 9 pixels high.
TINY = "[...document.images].filter(i => 200 * 7.5 / 72 * i.width / i.naturalWidth < 9).length"


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        pytest.skip("no chromium on PATH")
    flags = ["--no-first-run", *(f"--disable-{name}" for name in OFFLINE.split())]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=flags)


@pytest.fixture
def visit(browser):
    """Opens a page on paper, on a desk and on a phone; any error, request or overflow fails."""
    page, faults = browser.new_page(), []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", faults.append)

    def check(width, media, scheme):
        page.set_viewport_size({"width": width, "height": 740})
        page.emulate_media(media=media, color_scheme=scheme)
        page.reload()
        if media == "screen":
            page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
        assert not page.evaluate(HIDDEN)
        assert page.evaluate("[...document.images].every(image => image.naturalWidth)")
        assert not page.evaluate(CUT_OFF)
        assert not page.evaluate(FAINT)
        assert not page.evaluate(TINY)
        assert page.evaluate(SMALLEST) >= (7 if media == "print" else 9.5)
        paper = page.evaluate("getComputedStyle(document.body).backgroundColor")
        assert (paper == "rgb(255, 255, 255)") == (media == "print" or scheme == "light")

    def open_page(path):
        page.on("request", lambda r: r.url == path.as_uri() or faults.append(r.url))
        page.goto(path.as_uri())
        check(A4, "print", "dark")
        check(1280, "screen", "light")
        check(PHONE, "screen", "dark")
        links = page.evaluate("[...document.links].map(link => link.hash.slice(1))")
        assert set(links) <= set(
            page.evaluate("[...document.querySelectorAll('[id]')].map(e => e.id)")
        )
        return page

    yield open_page
    page.close()
    assert not faults
