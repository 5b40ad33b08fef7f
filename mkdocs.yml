# The manual and the reference as one site: `mkdocs build` writes it to site/. scripts/site_pages.py finds the pages.
site_name: condyle
strict: true
use_directory_urls: false
hooks: [scripts/site_pages.py]
exclude_docs: "*.py"
extra_css: [site.css]
theme:
  name: readthedocs
  highlightjs: false
  navigation_depth: 2
markdown_extensions:
  - attr_list
  - toc: { permalink: true }
  - codehilite: { guess_lang: false, noclasses: true }
validation:
  links: { anchors: warn, unrecognized_links: warn }
