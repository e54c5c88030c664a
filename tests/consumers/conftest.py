from tests.export.conftest import annotated, campaign, colours, mixed, out  # noqa: F401
