# The data sets that a study can name. A file is `site/path`: it comes from `url/path`, or from
# `$FAIRFOLD_MIRROR/mirror/path` if that is set. A download must have the published `counts`.

sites:
  tu: # Morris, Kriege, Bause, Kersting, Mutzel and Neumann: TUDataset, 2020
    url: https://www.chrsmrrs.com/graphkerneldatasets
    mirror: tu
  errica: # Errica, Podda, Bacciu and Micheli, ICLR 2020
    url: https://raw.githubusercontent.com/diningphil/gnn-comparison/c524e97193e31195370efc2c3c344dd1d8f5c460/data_splits
    mirror: splits

published_folds: 10

datasets:
  synthetic-motif:
    generator: fairfold.data.synthetic:planted_motif
  DD: # Dobson and Doig 2003
    file: tu/DD.zip
    counts: {graphs: 1178, classes: 2, mean_nodes: 284.32, mean_edges: 715.66}
    splits: errica/CHEMICAL/DD_splits.json
  NCI1: # Wale and Karypis 2006; Shervashidze et al. 2011
    file: tu/NCI1.zip
    counts: {graphs: 4110, classes: 2, mean_nodes: 29.87, mean_edges: 32.30}
    splits: errica/CHEMICAL/NCI1_splits.json
  PROTEINS: # Borgwardt et al. 2005; Dobson and Doig 2003
    file: tu/PROTEINS.zip
    counts: {graphs: 1113, classes: 2, mean_nodes: 39.06, mean_edges: 72.82}
    features: labels
    splits: errica/CHEMICAL/PROTEINS_full_splits.json
  PROTEINS_full: # The same graphs, with 29 attributes
    file: tu/PROTEINS_full.zip
    counts: {graphs: 1113, classes: 2, mean_nodes: 39.06, mean_edges: 72.82}
    features: labels
    splits: errica/CHEMICAL/PROTEINS_full_splits.json
  ENZYMES: # Borgwardt et al. 2005; Schomburg et al. 2004
    file: tu/ENZYMES.zip
    counts: {graphs: 600, classes: 6, mean_nodes: 32.63, mean_edges: 62.14}
    splits: errica/CHEMICAL/ENZYMES_splits.json
  IMDB-BINARY: # Yanardag and Vishwanathan 2015
    file: tu/IMDB-BINARY.zip
    counts: {graphs: 1000, classes: 2, mean_nodes: 19.77, mean_edges: 96.53}
    splits:
      constant: errica/COLLABORATIVE_1/IMDB-BINARY_splits.json
      degree: errica/COLLABORATIVE_DEGREE/IMDB-BINARY_splits.json
  IMDB-MULTI: # Yanardag and Vishwanathan 2015
    file: tu/IMDB-MULTI.zip
    counts: {graphs: 1500, classes: 3, mean_nodes: 13.00, mean_edges: 65.94}
    splits:
      constant: errica/COLLABORATIVE_1/IMDB-MULTI_splits.json
      degree: errica/COLLABORATIVE_DEGREE/IMDB-MULTI_splits.json
  REDDIT-BINARY: # Yanardag and Vishwanathan 2015
    file: tu/REDDIT-BINARY.zip
    counts: {graphs: 2000, classes: 2, mean_nodes: 429.63, mean_edges: 497.75}
    splits:
      constant: errica/COLLABORATIVE_1/REDDIT-BINARY_splits.json
      degree: errica/COLLABORATIVE_DEGREE/REDDIT-BINARY_splits.json
  REDDIT-MULTI-5K: # Yanardag and Vishwanathan 2015
    file: tu/REDDIT-MULTI-5K.zip
    counts: {graphs: 4999, classes: 5, mean_nodes: 508.52, mean_edges: 594.87}
    splits:
      constant: errica/COLLABORATIVE_1/REDDIT-MULTI-5K_splits.json
      degree: errica/COLLABORATIVE_DEGREE/REDDIT-MULTI-5K_splits.json
  COLLAB: # Yanardag and Vishwanathan 2015
    file: tu/COLLAB.zip
    counts: {graphs: 5000, classes: 3, mean_nodes: 74.49, mean_edges: 2457.78}
    splits:
      constant: errica/COLLABORATIVE_1/COLLAB_splits.json
      degree: errica/COLLABORATIVE_DEGREE/COLLAB_splits.json
  MUTAG: # Debnath et al. 1991; Kriege and Mutzel 2012
    file: tu/MUTAG.zip
    counts: {graphs: 188, classes: 2, mean_nodes: 17.93, mean_edges: 19.79}
  PTC_MR: # Helma et al. 2001; Kriege and Mutzel 2012
    file: tu/PTC_MR.zip
    counts: {graphs: 344, classes: 2, mean_nodes: 14.29, mean_edges: 14.69}
  AIDS: # Riesen and Bunke 2008
    file: tu/AIDS.zip
    counts: {graphs: 2000, classes: 2, mean_nodes: 15.69, mean_edges: 16.20}
  BZR: # Sutherland et al. 2003
    file: tu/BZR.zip
    counts: {graphs: 405, classes: 2, mean_nodes: 35.75, mean_edges: 38.36}
  Cuneiform: # Kriege et al. 2018
    file: tu/Cuneiform.zip
    counts: {graphs: 267, classes: 30, mean_nodes: 21.27, mean_edges: 44.80}
