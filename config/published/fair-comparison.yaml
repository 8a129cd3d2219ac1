# What Errica et al. report, as Podda's thesis (Pisa, 2021) prints it: test accuracy as
# [mean, standard deviation], with null for out of resources.
scores:
  DD:
    labels: {baseline: [78.4, 4.5], dgcnn: [76.6, 4.3], diffpool: [75.0, 3.5], ecc: [72.6, 4.1], gin: [75.3, 2.9], graphsage: [72.9, 2.0]}
  NCI1:
    labels: {baseline: [69.8, 2.2], dgcnn: [76.4, 1.7], diffpool: [76.9, 1.9], ecc: [76.2, 1.4], gin: [80.0, 1.4], graphsage: [76.0, 1.8]}
  PROTEINS:
    labels: {baseline: [75.8, 3.7], dgcnn: [72.9, 3.5], diffpool: [73.7, 3.5], ecc: [72.3, 3.4], gin: [73.3, 4.0], graphsage: [73.0, 4.5]}
  ENZYMES:
    labels+attributes: {baseline: [65.2, 6.4], dgcnn: [38.9, 5.7], diffpool: [59.5, 5.6], ecc: [29.5, 8.2], gin: [59.6, 4.5], graphsage: [58.2, 6.0]}
  IMDB-BINARY:
    constant: {baseline: [50.7, 2.4], dgcnn: [53.3, 5.0], diffpool: [68.3, 6.1], ecc: [67.8, 4.8], gin: [66.8, 3.9], graphsage: [69.9, 4.6]}
    degree: {baseline: [70.8, 5.0], dgcnn: [69.2, 3.0], diffpool: [68.4, 3.3], ecc: [67.7, 2.8], gin: [71.2, 3.9], graphsage: [68.8, 4.5]}
  IMDB-MULTI:
    constant: {baseline: [36.1, 3.0], dgcnn: [38.6, 2.2], diffpool: [45.1, 3.2], ecc: [44.8, 3.1], gin: [42.2, 4.6], graphsage: [47.2, 3.6]}
    degree: {baseline: [49.1, 3.5], dgcnn: [45.6, 3.4], diffpool: [45.6, 3.4], ecc: [43.5, 3.1], gin: [48.5, 3.3], graphsage: [47.6, 3.5]}
  REDDIT-BINARY:
    constant: {baseline: [72.1, 7.8], dgcnn: [77.1, 2.9], diffpool: [76.6, 2.4], ecc: null, gin: [87.0, 4.4], graphsage: [86.1, 2.0]}
    degree: {baseline: [82.2, 3.0], dgcnn: [87.8, 2.5], diffpool: [89.1, 1.6], ecc: null, gin: [89.9, 1.9], graphsage: [84.3, 1.9]}
  REDDIT-MULTI-5K:
    constant: {baseline: [35.1, 1.4], dgcnn: [35.7, 1.8], diffpool: [34.6, 2.0], ecc: null, gin: [53.8, 5.9], graphsage: [49.9, 1.7]}
    degree: {baseline: [52.2, 1.5], dgcnn: [49.2, 1.2], diffpool: [53.8, 1.4], ecc: null, gin: [56.1, 1.7], graphsage: [50.0, 1.3]}
  COLLAB:
    constant: {baseline: [55.0, 1.9], dgcnn: [57.4, 1.9], diffpool: [67.7, 1.9], ecc: null, gin: [75.9, 1.9], graphsage: [71.6, 1.5]}
    degree: {baseline: [70.2, 1.5], dgcnn: [71.2, 1.9], diffpool: [68.9, 2.0], ecc: null, gin: [75.6, 2.3], graphsage: [73.9, 1.7]}

# What the models' own papers claimed, under their own protocols. DGCNN's are from Zhang et al. 2018.
# The others were read off the thesis's figure, to within about 0.1.
claims:
  DD: {dgcnn: [79.37, 0.94], diffpool: [80.6, null], ecc: [73.6, null]}
  NCI1: {dgcnn: [74.44, 0.47], ecc: [83.8, null], gin: [82.7, 1.7]}
  PROTEINS: {dgcnn: [75.54, 0.94], diffpool: [76.2, null], gin: [76.2, 2.8]}
  ENZYMES: {diffpool: [62.5, null], ecc: [50.0, null]}
  IMDB-BINARY: {dgcnn: [70.03, 0.86], gin: [75.1, 5.1]}
  IMDB-MULTI: {dgcnn: [47.83, 0.85], gin: [52.3, 2.8]}
  REDDIT-BINARY: {gin: [92.4, 2.5]}
  REDDIT-MULTI-5K: {gin: [57.5, 1.5]}
  COLLAB: {dgcnn: [73.76, 0.49], diffpool: [75.5, null], gin: [80.2, 1.9]}

# The median selected depth, with constant and with degree features.
depths:
  IMDB-BINARY: {dgcnn: [3, 3], diffpool: [1, 2], ecc: [1, 2], gin: [3, 2], graphsage: [4, 3]}
  IMDB-MULTI: {dgcnn: [3.5, 3], diffpool: [2, 1], ecc: [1, 1], gin: [4, 2], graphsage: [5, 4]}
  REDDIT-BINARY: {dgcnn: [4, 3], diffpool: [2, 2], gin: [4, 4], graphsage: [3, 4]}
  REDDIT-MULTI-5K: {dgcnn: [3, 2], diffpool: [2, 1], gin: [4, 3], graphsage: [3, 5]}
  COLLAB: {dgcnn: [4, 2], diffpool: [2, 1.5], gin: [4, 4], graphsage: [3, 5]}

# Their checklist of the models' own papers: only the cells that a summary of the study confirms.
checklist:
  Preprocessing code released: {ECC: "no"}
  Model-selection code released: {DGCNN: "no", ECC: "no", GIN: "no"}
  Fixed splits released: {DiffPool: "no"}
  Splits stratified: {DiffPool: "no"}
  Accuracy measured on test data: {DiffPool: ambiguous, GIN: "no"}
  Standard deviation given: {DiffPool: "no", ECC: "no"}
