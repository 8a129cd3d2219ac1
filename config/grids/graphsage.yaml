learner: fairfold.learners.gnn.graphsage:GraphSageLearner
task: graphs
target_kinds: [classification, regression, multilabel]
cost: {seconds: 1.5, memory: 800, each: {epochs: 200}, shared: [stop_on, patience, epochs]}

parameters:
  layers: count
  hidden: count
  aggregation: [sum, max, mean] # On constant features only sum can learn.
  batch_size: count
  learning_rate: positive
  weight_decay: nonnegative
  stop_on: [loss, accuracy, metric, last]
  patience: count
  epochs: count

grids:
  paper:
    layers: [3, 5]
    hidden: [32, 64]
    aggregation: [sum, max, mean]
    batch_size: 32
    learning_rate: [1e-4, 1e-2, 1e-3]
    weight_decay: 0
    stop_on: [loss, accuracy]
    patience: 500
    epochs: 1000
  small:
    layers: 3
    hidden: 32
    aggregation: [sum, max]
    learning_rate: 1e-2
    patience: 30
    epochs: 100

smoke: {epochs: 2}
