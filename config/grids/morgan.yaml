learner: fairfold.learners.classic.morgan:MorganForest
task: graphs
target_kinds: [classification, regression, multilabel]
cost: {seconds: 100, memory: 1500}

parameters:
  radius: count # 2 is ECFP4.
  bits: count
  trees: count
  min_leaf: count # The fewest molecules in a leaf.
  chirality: flag # If it is not given, it follows the data set's `stereo`.

grids:
  default:
    radius: [1, 2, 3]
    bits: 2048
    trees: 500
    min_leaf: [1, 3]
  small:
    radius: [1, 2]
    trees: 300
    min_leaf: 1

smoke: {trees: 5}
