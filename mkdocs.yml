# `make docs` builds this with Zensical.
site_name: eigenlens
site_description: Fast PCA and SVD that are right by default
use_directory_urls: false
exclude_docs: tools/

theme:
  font: false # No request leaves the site.
  icon:
    logo: lucide/chart-scatter
  features:
    - content.code.copy
    - navigation.footer
    - navigation.sections
    - navigation.tabs
    - search.highlight
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate

markdown_extensions:
  - admonition
  - pymdownx.highlight
  - pymdownx.snippets:
      check_paths: true
  - pymdownx.superfences
  - tables
  - toc:
      permalink: true

plugins:
  - search
  - macros:
      module_name: docs/tools/command_reference
      render_by_default: false
      on_error_fail: true
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_options:
              returns_multiple_items: false
              returns_named_value: false
            docstring_section_style: list
            extensions: [docs/tools/docstrings.py]
            filters: ["!^_"]
            inherited_members: true
            members_order: source
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
            show_symbol_type_heading: true

nav:
  - Start: index.md
  - Guide:
      - Fit:
          - guide/pca.md
          - guide/choosing-k.md
          - guide/large-data.md
      - Analyse:
          - guide/files.md
          - guide/analysis.md
          - guide/reports.md
          - guide/command.md
      - Clean and watch:
          - guide/missing-values.md
          - guide/outliers.md
          - guide/monitoring.md
          - guide/modes.md
      - Work with a matrix:
          - guide/compression.md
          - guide/linear-algebra.md
          - guide/eigenpairs.md
  - Recipes:
      - recipes/embeddings.md
      - recipes/serving.md
      - recipes/single-cells.md
      - recipes/genotypes.md
      - recipes/climate.md
  - Illustrated guide: illustrated.md
  - Moving over:
      - moving/scikit-learn.md
      - moving/scipy.md
      - moving/r.md
      - From eigenlens 0.1: moving/changelog.md
  - Methods:
      - Decomposition:
          - Accuracy: accuracy.md
          - methods/choosing-k.md
          - methods/eigenpairs.md
          - methods/linear-algebra.md
          - methods/compression.md
      - Statistics:
          - methods/analysis.md
          - methods/missing-values.md
          - methods/outliers.md
          - methods/monitoring.md
          - methods/modes.md
      - Input:
          - methods/reading.md
          - methods/modes-input.md
          - methods/sources.md
      - Internals:
          - methods/threads.md
          - methods/platforms.md
          - methods/reports.md
          - architecture.md
  - Reference:
      - Python:
          - reference/decomposition.md
          - reference/reading.md
          - reference/analysis.md
          - reference/monitoring.md
          - reference/modes.md
          - reference/compression.md
          - reference/linear-algebra.md
          - reference/estimators.md
          - reference/errors.md
      - Command:
          - reference/command.md
          - methods/command.md
      - Contracts:
          - methods/combinations.md
          - methods/model-format.md
  - Performance:
      - performance.md
      - benchmarks.md
