"""Reports, with one module per format."""

from importlib.util import find_spec

from bss_cli.errors import needs_extra


def require_plots() -> None:
    """Refuse an HTML report before the work, without the cost of importing what draws it."""
    with needs_extra("plots", "an HTML report"):
        for package in ("jinja2", "matplotlib"):
            if find_spec(package) is None:
                raise ModuleNotFoundError(package)
