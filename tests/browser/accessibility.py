"""Walks the product's pages and puts each to axe-core."""

from urllib.parse import parse_qs, urlsplit

from axe_playwright_python.sync_playwright import Axe
from django.urls import resolve

_LINKS = """() => [...document.querySelectorAll("a[href]:not([download])")]
    .filter((link) => link.origin === location.origin).map((link) => link.pathname + link.search)"""
_IN_THE_DARK = """() =>
    axe.run({preload: false, runOnly: ["color-contrast", "link-in-text-block"]})"""
# To preload, axe would copy stylesheets into the page, which our CSP refuses.
_OPTIONS = {"preload": False, "resultTypes": ["violations"]}


def serious_violations(page):
    """In both colour schemes. Only the rules about colour can differ between them."""
    light = Axe().run(page, options=_OPTIONS).response["violations"]
    page.emulate_media(color_scheme="dark")
    page.evaluate("document.getAnimations().forEach((fading) => fading.finish())")
    dark = page.evaluate(_IN_THE_DARK)["violations"]
    page.emulate_media(color_scheme="light")
    return [
        f"{urlsplit(page.url).path} ({scheme}) {each['id']}: {each['nodes'][0]['html'][:200]}"
        for scheme, found in (("light", light), ("dark", dark))
        for each in found
        if each["impact"] in ("serious", "critical")
    ]


def every_page(page, *starts):
    """Visits one page of each kind that links lead to, and yields its route's name."""
    seen, queue = set(), list(starts)
    while queue:
        url = queue.pop(0)
        parts = urlsplit(url)
        match = resolve(parts.path)
        kind = (match.view_name, *parse_qs(parts.query).get("tab", []))
        if kind in seen or match.namespace == "admin" or not _is_page(page, url):
            continue
        seen.add(kind)
        page.goto(url)
        queue += page.evaluate(_LINKS)
        yield match.view_name


def _is_page(page, url):
    reply = page.request.get(url, max_redirects=0)
    return reply.status == 200 and reply.headers["content-type"].startswith("text/html")
