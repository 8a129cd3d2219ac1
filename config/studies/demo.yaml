# Synthetic graphs whose class is a planted path of three labels. It needs no download.
# The baseline cannot see the motif, GIN can, and ugBoost names it.
datasets:
  synthetic-motif: {}
models:
  baseline: {grid: small}
  gin: {grid: small}
  ugboost: {grid: small}
protocol: {folds: 3, final_runs: 1}
