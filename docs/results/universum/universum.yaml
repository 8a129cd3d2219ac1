# The part of config/studies/universum.yaml that the files in this folder come from.
datasets:
  NCI-1: &screen
    labelled: [100, 1000]
    models:
      gboost+patterns: &screen-123 {universum: NCI-123}
      gboost-borrowed: *screen-123
      ugboost-100: *screen-123
      ugboost: *screen-123
      ugboost-1000: *screen-123
  NCI-33: *screen
  NCI-41: *screen
  PTC-MR: {}
models:
  subgraph-svm: {}
  gboost: {}
  gboost+patterns: {learner: ugboost, universum_size: 300, universum_cost: 0}
  gboost-borrowed: {learner: ugboost, universum_size: 300, universum_cost: 0, frequent_in: universum}
  ugboost-100: {learner: ugboost, grid: tied, universum_size: 100}
  ugboost: {grid: tied, universum_size: 300}
  ugboost-1000: {learner: ugboost, grid: tied, universum_size: 1000}
protocol: {folds: 5, validation: 0.2, final_runs: 1}
curves: [labelled, universum_size]
