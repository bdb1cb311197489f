"""The HTTP service: JSON answers, Annif's routes and the review page.

`application` puts the service together. `classify`, `annif`, `review` and `pages` hold its routes.
"""

from cosimdb.errors import needs_extra

with needs_extra("serve"):
    from cosimdb.server.application import create_app, serve

__all__ = ["create_app", "serve"]
