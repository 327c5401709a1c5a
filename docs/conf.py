"""Sphinx's settings for `make docs`. Neither the build nor the site uses the network."""

import sys
from pathlib import Path

import unwash

sys.path.insert(0, str(Path(__file__).parent / "site"))

project = "unwash"
release = unwash.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "api_reference", "navigation"]

# Headings get the anchors that GitHub gives them, so that one link serves both.
myst_heading_anchors = 3
# Smart punctuation would turn the two hyphens of a flag into a dash.
smartquotes = False

# A docstring puts code between single backticks, as Markdown does.
default_role = "literal"
autodoc_typehints = "description"
autodoc_typehints_description_target = "documented_params"
python_use_unqualified_type_names = True
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"unwash {release}"
html_static_path = ["site/manual.css"]
html_css_files = ["manual.css"]
html_show_copyright = False
html_copy_source = False
# The search fetches its excerpts, which a browser forbids on a site that is opened from a folder.
html_show_search_summary = False
html_search_scorer = str(Path(__file__).parent / "site" / "scorer.js")
