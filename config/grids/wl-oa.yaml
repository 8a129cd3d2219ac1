learner: fairfold.learners.classic.wl:AssignmentSvm
task: graphs
target_kinds: [classification, regression, multilabel]
cost: {seconds: 100, memory: 1500}

parameters:
  height: count # The rounds of colour refinement.
  cost: positive

grids:
  default:
    height: [1, 2, 3, 5]
    cost: [1, 3, 10]
  small:
    height: 3
    cost: [1, 10]
