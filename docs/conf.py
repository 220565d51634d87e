"""Settings of the site. `make docs` builds it, with no network."""

from docutils import nodes
from latex2mathml.converter import convert

import qsb_pettingzoo

project, release = "qsb-pettingzoo", qsb_pettingzoo.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 4

autodoc_member_order = "bysource"
autodoc_typehints = "none"  # the docstrings give shapes and ranges, which say more
napoleon_use_ivar, napoleon_attr_annotations = True, False
default_role = "literal"  # as in Markdown, single backticks mark code
add_module_names = False
toc_object_entries_show_parents = "hide"

html_theme, html_title = "furo", project
html_show_copyright = False
html_static_path, html_css_files = ["static"], ["site.css"]
html_math_renderer = "mathml"


def write_formula(writer, node):
    """Browsers typeset MathML themselves, so the site loads no script from elsewhere."""
    display = "block" if isinstance(node, nodes.math_block) else "inline"
    writer.body.append(convert(node.astext(), display=display))
    raise nodes.SkipNode


def setup(app):
    app.add_html_math_renderer("mathml", (write_formula, None), (write_formula, None))
