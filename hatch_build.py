"""Fetches the page's pinned map library from the npm registry when Underway is built or installed. Needs no Node."""

import base64
import hashlib
import io
import os
import shutil
import subprocess
import tarfile
import urllib.request
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

TARBALL = "leaflet/-/leaflet-1.9.4.tgz"
SHA512 = "nxS1ynzJOmOlHp+iL3FyWqK89GtNL8U8rvlMOsQdTTssxZwCXh8N2NB3GDQOL+YR3XnWyZAxwQixURb+FA74PA=="
FILES = {"leaflet.js": "dist/leaflet.js", "leaflet.css": "dist/leaflet.css", "leaflet-LICENSE": "LICENSE"}
VENDOR = "stream_app/dashboard/page/vendor"
PUBLIC_REGISTRY = "https://registry.npmjs.org"


class VendorHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        folder = Path(self.root, VENDOR)
        pin = folder / "pin"
        if not pin.exists() or pin.read_text() != SHA512:
            folder.mkdir(parents=True, exist_ok=True)
            with tarfile.open(fileobj=io.BytesIO(download())) as archive:
                for name, member in FILES.items():
                    (folder / name).write_bytes(archive.extractfile(f"package/{member}").read())
            pin.write_text(SHA512)
        build_data["artifacts"].append(f"/{VENDOR}/*")


def registry() -> str:
    if given := os.environ.get("npm_config_registry") or os.environ.get("NPM_CONFIG_REGISTRY"):  # noqa: SIM112
        return given
    npm = shutil.which("npm")
    answer = subprocess.run([npm, "config", "get", "registry"], capture_output=True, text=True).stdout if npm else ""
    return answer.strip() or PUBLIC_REGISTRY


def download() -> bytes:
    advice = "set npm_config_registry to an npm registry that serves it"
    try:
        with urllib.request.urlopen(f"{registry().rstrip('/')}/{TARBALL}", timeout=60) as response:
            tarball: bytes = response.read()
    except OSError as error:
        raise SystemExit(f"cannot fetch {TARBALL} ({error}): {advice}") from error
    if base64.b64encode(hashlib.sha512(tarball).digest()).decode() != SHA512:
        raise SystemExit(f"{TARBALL} does not have the pinned hash: {advice} unchanged")
    return tarball
