learner: fairfold.learners.stacking.ensemble:Ensemble
task: graphs
target_kinds: [classification, regression, multilabel]
branches: [levels]
members: [wl, wl-oa, profile]
cost: {seconds: 600, memory: 4000}

parameters:
  inner_folds: several
  penalty: positive # How strongly the weights are pulled towards being equal.
  template: fairfold.learners.stacking.templates:checked_for_graphs
  neighbours: count # How many of the nearest training graphs the template aggregates over.
  height: count # The height of the WL-OA kernel that finds the neighbours.
  known_labels: flag # Use the neighbours' true labels instead of out-of-fold predictions.

unused:
  neighbours: {template: [none]}
  height: {template: [none]}
  known_labels: {template: [none]}

grids:
  default:
    inner_folds: 5
    penalty: 10
    template: AVERAGE
    neighbours: [1, 15]
    height: 3
    known_labels: true
  small:
    inner_folds: 3
    neighbours: 1

smoke: {inner_folds: 2}
