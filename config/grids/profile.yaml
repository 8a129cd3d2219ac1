learner: fairfold.learners.classic.profile:ProfileForest
task: graphs
target_kinds: [classification, regression, multilabel]
cost: {seconds: 100, memory: 1500}

parameters:
  forest: [extra, random] # Extremely randomised trees, or a random forest.
  trees: count
  min_leaf: count # The fewest graphs in a leaf.
  columns: fraction or sqrt # The share of the columns that each split tries.

grids:
  default:
    forest: [random, extra]
    trees: 300
    min_leaf: 1
    columns: sqrt
  small:
    forest: extra
    trees: 100

smoke: {trees: 5}
