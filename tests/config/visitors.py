"""A person at a running installation, with cookies and no JavaScript."""

from html.parser import HTMLParser
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

from tests.support.installations import PASSWORD


class Page(HTMLParser):
    def __init__(self, response):
        super().__init__()
        self.url = response.url
        self.content_type = response.headers.get_content_type()
        self.text = response.read().decode()
        self._tags = []
        if self.content_type == "text/html":
            self.feed(self.text)

    def handle_starttag(self, tag, attrs):
        self._tags.append((tag, dict(attrs)))

    def find(self, tag, **wanted):
        """The attributes of each such element."""
        return [each for name, each in self._tags if name == tag and wanted.items() <= each.items()]


class Visitor:
    def __init__(self, installation, username, password=PASSWORD):
        self._url = installation.url
        self._opener = build_opener(ProxyHandler({}), HTTPCookieProcessor())
        landing = self.submit("/accounts/login/", login=username, password=password)
        assert landing.url == f"{self._url}/", f"{username} could not sign in"

    def get(self, path):
        return self._open(self._url + path)

    def download(self, path):
        with self._opener.open(self._url + path, timeout=60) as response:
            return response.read()

    def submit(self, path, **typed):
        """Send the page's form, with the values that it came with and those typed."""
        return self.send(self.get(path), **typed)

    def send(self, page, **typed):
        given = {each["name"]: each["value"] for each in page.find("input") if each.get("value")}
        return self._open(page.url, urlencode(given | typed).encode())

    def approve(self, refund):
        return self.submit(f"/approvals/{refund.id}/", decision="approve")

    def _open(self, url, body=None):
        with self._opener.open(url, body, timeout=60) as response:
            return Page(response)
