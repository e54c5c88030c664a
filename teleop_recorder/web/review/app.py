"""The review room's routes."""

import hashlib
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Annotated, Any, get_args

from fastapi import APIRouter, Depends, FastAPI, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from segment_marker.errors import TeleopError
from teleop_recorder.campaign import annotations, edits
from teleop_recorder.campaign.consent import operator_id
from teleop_recorder.campaign.entry import verdict_of
from teleop_recorder.campaign.filters import OUTCOMES, VERDICTS
from teleop_recorder.campaign.status import campaign_status
from teleop_recorder.config.quotas import Expertise
from teleop_recorder.config.rig import Source
from teleop_recorder.quality.gate import stored_report
from teleop_recorder.quality.lapses import surroundings
from teleop_recorder.web.review.checker import Checker
from teleop_recorder.web.review.desk import Desk
from teleop_recorder.web.review.document import document, shifted
from teleop_recorder.web.review.episodes import Episodes, Found
from teleop_recorder.web.review.finder import Finder
from teleop_recorder.web.review.listing import Listing, Page, Whereabouts
from teleop_recorder.web.review.partners import partners
from teleop_recorder.web.review.presence import Presence
from teleop_recorder.web.review.reel import Reel, opening_pictures
from teleop_recorder.web.review.reels import Reels
from teleop_recorder.web.security import Access
from teleop_recorder.web.server import make_app

Json = dict[str, Any]
_AHEAD_BYTES = 4 << 30


class Change(BaseModel):
    author: str
    seen: int = Field(ge=0)
    """The revision that the author was looking at."""
    edit: dict[str, str | int | bool | None]


def review_app(root: Path, access: Access, reviewer: str | None = None) -> FastAPI:
    episodes = Episodes(root)
    given_reviewer = operator_id(reviewer) if reviewer is not None else ""
    # A mistake in campaign.yaml is reported before anything is served.
    _ = episodes.campaign.protocol
    desk, presence = Desk(episodes), Presence()
    finder, checker = Finder(episodes, desk), Checker(episodes, desk)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        finder.start()
        checker.start()
        try:
            yield
        finally:
            checker.stop()
            finder.stop()
            desk.close()

    routes = APIRouter(prefix="/api", lifespan=lifespan)
    _add_campaign(routes, episodes, desk, given_reviewer)
    listing = Listing(episodes, desk, presence)
    _add_lists(routes, listing, desk, lambda: finder.activity or checker.activity)
    _add_labels(routes, episodes, desk, checker, presence)
    _add_pictures(routes, episodes)
    app = make_app("review", access)
    app.include_router(routes)

    @app.exception_handler(OSError)
    async def cannot(_: Request, error: OSError) -> JSONResponse:
        return JSONResponse({"error": f"the campaign's disk refused: {error.strerror}"}, 503)

    return app


def _add_campaign(routes: APIRouter, episodes: Episodes, desk: Desk, given_reviewer: str) -> None:
    @routes.get("/room")
    def room() -> Json:
        return {
            "name": episodes.campaign.protocol.name,
            # What a browser keeps for one campaign must not turn up in another on the same port.
            "key": hashlib.sha256(bytes(episodes.root)).hexdigest()[:12],
            "given_reviewer": given_reviewer,
        }

    @routes.get("/reviewer")
    def reviewer(name: Annotated[str, Query(alias="id", max_length=200)]) -> Json:
        return {"id": operator_id(name)}

    @routes.get("/status")
    async def status() -> Response:
        return JSONResponse(await desk.ask(lambda cat: campaign_status(cat.campaign, cat)))


def _add_lists(
    routes: APIRouter, listing: Listing, desk: Desk, activity: Callable[[], str]
) -> None:
    @routes.get("/choices")
    async def choices() -> Json:
        fixed = {"outcome": OUTCOMES, "verdict": VERDICTS}
        fixed |= {"source": get_args(Source), "needs": get_args(Expertise)}
        return {**await desk.ask(listing.choices), **fixed}

    @routes.get("/episodes")
    async def page(asked: Annotated[Page, Query()]) -> Response:
        found = await desk.ask(lambda catalog: listing.page(catalog, asked))
        return JSONResponse({**found, "activity": activity()})

    @routes.get("/episodes/{episode_id}/place")
    async def place(episode_id: str, asked: Annotated[Whereabouts, Query()]) -> Json:
        return await desk.ask(lambda catalog: listing.place(catalog, asked, episode_id))


def _add_labels(
    routes: APIRouter, episodes: Episodes, desk: Desk, checker: Checker, presence: Presence
) -> None:
    def now(episode_id: str) -> Json:
        return document(episodes.find(episode_id), episodes.campaign.protocol)

    routes.get("/episodes/{episode_id}")(now)

    @routes.post("/episodes/{episode_id}/annotations")
    def annotate(change: Change, found: Annotated[Found, Depends(episodes.find)]) -> Response:
        edit, name = edits.parse_edit(shifted(change.edit, found.origin_ns)), found.episode.id
        if isinstance(edit, edits.Prefer):
            episodes.find(edit.other)
        try:
            made = annotations.annotate(found.episode, edit, change.author, change.seen)
        except annotations.Conflict as error:
            answer = {"error": str(error), "theirs": error.theirs.id, "doc": now(name)}
            return JSONResponse(answer, 409)
        desk.refresh([name])
        return JSONResponse({"id": made.id, "doc": now(name)})

    @routes.get("/episodes/{episode_id}/report")
    async def report(found: Annotated[Found, Depends(episodes.find)], reviewer: str = "") -> Json:
        """The gate's findings. Until `gate` or `problem` is set, it is being checked."""
        episode = found.episode
        if reviewer:
            presence.note(operator_id(reviewer), episode.id)
        stored = await desk.ask(
            lambda catalog: stored_report(catalog.campaign, episode.id, catalog)
        )
        result = stored or checker.check_soon(
            found, await desk.ask(lambda catalog: surroundings(catalog, episode.id))
        )
        others = presence.others(reviewer).get(episode.id, [])
        known = {"revision": episode.revision, "open_by": others}
        if result is None or isinstance(result, str):
            return known | {"gate": None, "problem": result}
        return known | {
            "gate": result.verdict,
            "verdict": verdict_of(result.verdict, episode.review.decision),
            "findings": shifted(result.summary()["findings"], -found.origin_ns),
        }

    @routes.get("/episodes/{episode_id}/partners")
    async def suggested(found: Annotated[Found, Depends(episodes.find)]) -> list[str]:
        ids = await desk.ask(lambda catalog: partners(catalog, found.episode.id))
        return [each for each in ids if episodes.bag_of(each)]


def _add_pictures(routes: APIRouter, episodes: Episodes) -> None:
    reels = Reels()
    Asked = Annotated[Found, Depends(episodes.find)]

    async def reel_of(found: Asked, request: Request) -> Reel:
        if (reel := await reels.get(found, request.is_disconnected)) is None:
            raise HTTPException(408, "the page stopped waiting")
        return reel

    @routes.get("/episodes/{episode_id}/opening")
    def opening(found: Asked) -> Response:
        return _bytes(opening_pictures(found.episode))

    @routes.get("/episodes/{episode_id}/film")
    async def film(found: Asked, request: Request) -> Response:
        return _bytes(await run_in_threadpool((await reel_of(found, request)).film, found))

    @routes.get("/episodes/{episode_id}/frames")
    async def frames(
        found: Asked,
        request: Request,
        numbers: Annotated[str, Query(pattern=r"^(-?[0-9]{1,9}(,-?[0-9]{1,9}){0,255})?$")],
    ) -> Response:
        wanted, reel = [int(n) for n in numbers.split(",") if n], await reel_of(found, request)
        return _bytes(await run_in_threadpool(reel.pictures, wanted))

    @routes.post("/episodes/{episode_id}/ahead")
    async def read_ahead(found: Asked, request: Request) -> Json:
        """Reads the episode that is likely to be opened next, if nothing else is being read."""
        if not reels.busy and sum(size for _, size, _ in found.bag) <= _AHEAD_BYTES:
            with suppress(TeleopError):
                await film(found, request)
        return {}


def _bytes(content: bytes) -> Response:
    # Nothing is left in a browser's cache, where erasing an operator could not reach it.
    headers = {"Cache-Control": "no-store"}
    return Response(content, media_type="application/octet-stream", headers=headers)
