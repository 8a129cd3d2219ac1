# The whole protocol on three small real data sets, with small grids.
datasets:
  MUTAG: {}
  PROTEINS: {}
  IMDB-BINARY: {}
models:
  baseline: {grid: small}
  gin: {grid: small}
