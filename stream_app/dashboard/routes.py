"""Adds the API and the page to the web app. The page holds no data, so it needs no token."""

from fastapi import FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from stream_app.dashboard import api, changes, events
from stream_app.dashboard.assets import page_folder
from stream_app.dashboard.display import Display


def add_dashboard(app: FastAPI, display: Display) -> None:
    folder = page_folder()
    policy = f"default-src 'self'; img-src 'self' data: {display.tile_origin()}; base-uri 'none'; form-action 'none'"

    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(folder / "index.html", headers={"Content-Security-Policy": policy})

    app.include_router(api.router)
    app.include_router(changes.router)
    app.include_router(events.router)
    app.mount("/page", StaticFiles(directory=folder))
