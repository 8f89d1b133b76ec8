"""The templates of the pages, which share a head and a style."""

import jinja2


def load_template(name: str) -> jinja2.Template:
    """One of `templates/`. Every value is escaped, and must be given."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("bayesbt.display"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(name)
