"""The routes, each a plain function of a call and its arguments."""

from wold_index.service.routes import explain, items, pictures, search, status, writes

ROUTES = [
    route
    for module in (search, explain, items, writes, pictures, status)
    for route in module.ROUTES
]
