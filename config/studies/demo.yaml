# Synthetic graphs whose class is a planted path of three labels. It needs no download.
# The baseline cannot see the motif, and GIN can.
datasets:
  synthetic-motif: {}
models:
  baseline: {grid: small}
  gin: {grid: small}
protocol: {folds: 3}
