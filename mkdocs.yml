# `make docs` builds the site into site/. It needs no network, neither to build nor to read.
site_name: bestarm-gym
site_description: A benchmark for best-arm identification
strict: true
use_directory_urls: false
exclude_docs: /tools/
hooks: [docs/tools/hooks.py]
extra_css: [site.css]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections, navigation.tabs, search.highlight]
  palette:
    - { media: "(prefers-color-scheme: light)", scheme: default, primary: indigo }
    - { media: "(prefers-color-scheme: dark)", scheme: slate, primary: indigo }

markdown_extensions:
  - pymdownx.arithmatex: { generic: true }
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3
      # The same anchors as GitHub's, which keep Greek letters.
      slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., agents]
          options:
            extensions: [docs/tools/docstrings.py]
            docstring_options: { warn_missing_types: false, returns_named_value: false, returns_multiple_items: false }
            docstring_section_style: list
            filters: ["!^_"]
            line_length: 80
            members_order: alphabetical
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_toc_entry: false
            show_source: false

nav:
  - Home: index.md
  - Guide:
      - Start here:
          - guide/start.md
          - guide/tutorial.md
          - guide/choosing.md
          - guide/glossary.md
      - Benchmarks:
          - guide/your-algorithm.md
          - guide/families.md
          - guide/questions.md
          - guide/studies.md
          - guide/audit.md
      - Reinforcement learning:
          - guide/environments.md
          - guide/training.md
          - guide/policies.md
      - Real experiments:
          - guide/find-best.md
          - guide/live.md
          - guide/tables.md
  - API and commands:
      - reference/public.md
      - reference/commands.md
      - Python:
          - reference/bestarm_gym.md
          - reference/bestarm_agents.md
          - reference/sequential.md
          - reference/theory.md
          - reference/studies-and-reports.md
          - reference/learning.md
          - reference/extending.md
      - Problems in detail:
          - reference/environments.md
          - reference/families.md
          - reference/questions.md
          - reference/linear.md
          - reference/objectives.md
          - reference/costs-and-rounds.md
          - reference/tables.md
      - Benchmarks in detail:
          - reference/scoring.md
          - reference/which-agent.md
          - reference/compiled-rules.md
          - reference/studies.md
          - reference/reports.md
          - reference/results-file.md
      - Learning in detail:
          - reference/training.md
          - reference/policies.md
          - reference/rl-tools.md
      - Real experiments in detail:
          - reference/find-best.md
          - reference/live.md
          - reference/live-file.md
      - For contributors:
          - architecture.md
  - Algorithms:
      - From the literature:
          - algorithms/bounds.md
          - algorithms/agents.md
          - algorithms/prism.md
          - algorithms/sets.md
          - algorithms/linear-agents.md
          - algorithms/objectives.md
          - algorithms/costs-and-rounds.md
          - algorithms/papers.md
      - Our own:
          - algorithms/mixture.md
          - algorithms/sieve.md
          - algorithms/bernstein-sieve.md
          - algorithms/race.md
          - algorithms/race-questions.md
          - algorithms/batch-test.md
          - algorithms/learned.md
          - algorithms/audit.md
  - Results:
      - results/leaderboard.md
      - results/paper.md
      - results/replications.md
      - results/verdicts.md
      - results/thresholds.md
      - results/sieves.md
      - results/shared-items.md
      - results/real-experiments.md
      - results/objectives-results.md
      - results/costs-results.md
      - results/learned-results.md
      - results/trained-policies.md
      - results/speed.md
