"""Serve requests on standard input until it closes."""

from .server import serve

serve()
