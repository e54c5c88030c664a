from tests.support.browser import chromium, open_page  # noqa: F401 - fixtures
