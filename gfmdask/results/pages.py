"""What the HTML pages share."""

import jinja2


def templates(package: str) -> jinja2.Environment:
    """Those in a package's folder. Every value that they are given is escaped."""
    return jinja2.Environment(
        loader=jinja2.PackageLoader(package, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
