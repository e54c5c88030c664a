from tests.export.conftest import campaign, colours, mixed, out  # noqa: F401
