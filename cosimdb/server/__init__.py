"""The HTTP service: JSON answers, Annif's routes and the review page."""

from cosimdb.errors import needs_extra

with needs_extra("serve"):
    from cosimdb.server.application import create_app
    from cosimdb.server.listening import serve

__all__ = ["create_app", "serve"]
