project:
  type: website
  render: ["*.qmd", "reference/*.qmd"]

metadata-files: [reference/_sidebar.yml]

website:
  title: geom_ice
  page-navigation: true
  navbar:
    left:
      - {text: Gallery, href: index.qmd}
      - {text: Guide, href: start.qmd}
      - {text: Reference, href: reference/index.qmd}
  sidebar:
    - id: guide
      style: docked
      contents:
        - start.qmd
        - section: Guides
          contents: [variants.qmd, rows.qmd, grids.qmd, groups.qmd, figures.qmd, trust.qmd, interactions.qmd, survival.qmd, paper.qmd, report.qmd, large.qmd, extending.qmd]
        - section: Look up
          contents: [models.qmd, migrating.qmd, limits.qmd, methods.qmd, performance.qmd, architecture.qmd]

format:
  html:
    theme: cosmo
    css: site.css
    toc: true
    code-overflow: wrap
    grid: {body-width: 950px}

quartodoc:
  package: geom_ice
  title: Reference
  dynamic: true
  sidebar: {file: reference/_sidebar.yml, style: docked}
  renderer: {style: _renderer.py}
  options: {members: [], children: embedded}
  sections:
    - title: Stats
      desc: Each computes a statistic, and chooses the marks that suit the feature.
      contents: [stat_ice, stat_pdp, stat_pdp2d, stat_ale, stat_ale2d, stat_mplot, stat_observed, stat_partial_residuals]
    - title: Geoms
      desc: Each draws one kind of mark, and takes the settings of its stat.
      contents:
        - geom_ice
        - geom_ice_centered
        - geom_ice_derivative
        - geom_ice_point
        - geom_ice_ribbon
        - geom_ice_violin
        - geom_pdp
        - geom_pdp_point
        - geom_pdp_bar
        - geom_pdp_tile
        - geom_pdp_contour
        - geom_feature_rug
    - title: Figures and scales
      contents: [plot_overview, plot_marginal, plot_interactions, plot_what_if, autoplot, scale_x_feature]
    - title: Numbers
      contents:
        - ice
        - pdp
        - pdp2d
        - ale
        - ale2d
        - mplot
        - observed_mean
        - partial_residuals
        - {name: Dependence, members: [to_frame]}
        - Diagnostics
    - title: Analysis
      contents: [rank_features, h_statistic, find_regions, cluster_curves, unusual_curves, what_if, check_monotone, typical]
    - title: Models
      contents: [as_model, bootstrap, pool, contrast, difference]
    - title: Extending
      desc: The [guide](../extending.qmd) shows these at work together.
      contents:
        - {name: Statistic, members: [compute, wording, series, no_effect_at]}
        - PointStatistic
        - {name: Question, members: [summarise, grids, predict, partial_dependence, observed, effect, points]}
        - Effect
        - Stat
        - Geom
        - explain
        - {name: Model, members: [describe, predict, pick_inputs]}
        - {name: LinearModel, members: [design]}
        - Output
        - Quantity
        - register_model
    - title: Example data
      contents: [{name: data, members: [titanic_forest]}]
