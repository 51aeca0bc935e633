project:
  type: website
  render: ["*.qmd"]

website:
  title: geom_ice
  page-navigation: true
  sidebar:
    style: docked
    contents:
      - index.qmd
      - section: Guides
        contents: [variants.qmd, groups.qmd, figures.qmd, trust.qmd, interactions.qmd, survival.qmd, report.qmd, extending.qmd]
      - section: Look up
        contents: [models.qmd, migrating.qmd, reference.qmd, performance.qmd, architecture.qmd]

format:
  html:
    theme: cosmo
    toc: true
    code-overflow: wrap
    grid: {body-width: 950px}
    header-includes: "<style>.cell-output-display img {max-width: 100%; height: auto}</style>"
