"""An index over HTTP, with a web page. It needs the `serve` extra."""

from wold_index.errors import import_extra

for _module in ("fastapi", "prometheus_client", "python_multipart", "uvicorn"):
    import_extra(_module, "serve")

from wold_index.service.app import create_app  # noqa: E402
from wold_index.service.limits import Limits  # noqa: E402

__all__ = ["Limits", "create_app"]
