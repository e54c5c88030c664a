"""`teleop review`."""

from typing import Annotated

from typer import Option

from teleop_recorder.cli.options import CampaignFolder


def review(
    campaign: CampaignFolder,
    port: Annotated[
        int | None, Option("--port", metavar="P", help="By default 8440, or the next free one.")
    ] = None,
    host: Annotated[
        str, Option("--host", metavar="H", help="Any address but loopback needs a token.")
    ] = "127.0.0.1",
    reviewer: Annotated[
        str | None, Option("--reviewer", metavar="ID", help="Who annotates; else the page asks.")
    ] = None,
) -> None:
    """Watch, correct and judge a campaign's episodes in a browser."""
    from teleop_recorder.web.review.app import review_app
    from teleop_recorder.web.security import Access
    from teleop_recorder.web.server import serve

    access = Access(host, port)
    serve(review_app(campaign, access, reviewer), access)
