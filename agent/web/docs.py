"""Swagger UI, from an installed package: the page works offline and runs no outside script."""

import re
from base64 import b64encode
from hashlib import sha256
from importlib.resources import files

from fastapi import APIRouter, Request, Response
from fastapi.openapi.docs import get_swagger_ui_html

_SCRIPT, _STYLES = "/docs/swagger-ui-bundle.js", "/docs/swagger-ui.css"

router = APIRouter(include_in_schema=False)


@router.get("/docs")
async def page() -> Response:
    response = get_swagger_ui_html(
        openapi_url="/openapi.json",
        title="Moorline's API",
        swagger_js_url=_SCRIPT,
        swagger_css_url=_STYLES,
        swagger_favicon_url="data:,",
        swagger_ui_parameters={"validatorUrl": None},
    )
    (starter,) = re.findall(rb"<script>(.*?)</script>", response.body, re.DOTALL)
    digest = b64encode(sha256(starter).digest()).decode()
    response.headers["Content-Security-Policy"] = (
        f"default-src 'self'; script-src 'self' 'sha256-{digest}'; "
        "style-src 'self' 'unsafe-inline'; img-src data:; frame-ancestors 'none'"
    )
    return response


@router.get(_SCRIPT)
@router.get(_STYLES)
def asset(request: Request) -> Response:
    name = request.url.path.removeprefix("/docs/")
    content = files("fastapi_swagger.resources").joinpath(name).read_bytes()
    kind = "text/css" if name.endswith(".css") else "text/javascript"
    return Response(content, headers={"Cache-Control": "private, max-age=86400"}, media_type=kind)
