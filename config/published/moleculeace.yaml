# The test RMSE on each set of MoleculeACE. `svm` is from molML/MoleculeACE at 7e6de0b. `chemeleon`, a
# pretrained network, is the mean of five seeds in JacksonBurns/chemeleon at e629639.

CHEMBL1862_Ki: {svm: 0.7736, chemeleon: 0.7517}
CHEMBL1871_Ki: {svm: 0.6649, chemeleon: 0.6401}
CHEMBL2034_Ki: {svm: 0.6737, chemeleon: 0.6983}
CHEMBL2047_EC50: {svm: 0.6136, chemeleon: 0.61}
CHEMBL204_Ki: {svm: 0.7231, chemeleon: 0.7043}
CHEMBL2147_Ki: {svm: 0.5762, chemeleon: 0.5694}
CHEMBL214_Ki: {svm: 0.6345, chemeleon: 0.6393}
CHEMBL218_EC50: {svm: 0.719, chemeleon: 0.6832}
CHEMBL219_Ki: {svm: 0.7096, chemeleon: 0.6864}
CHEMBL228_Ki: {svm: 0.6621, chemeleon: 0.6611}
CHEMBL231_Ki: {svm: 0.7503, chemeleon: 0.6551}
CHEMBL233_Ki: {svm: 0.7742, chemeleon: 0.7635}
CHEMBL234_Ki: {svm: 0.6217, chemeleon: 0.6206}
CHEMBL235_EC50: {svm: 0.6397, chemeleon: 0.654}
CHEMBL236_Ki: {svm: 0.6981, chemeleon: 0.7265}
CHEMBL237_EC50: {svm: 0.72, chemeleon: 0.7529}
CHEMBL237_Ki: {svm: 0.6771, chemeleon: 0.703}
CHEMBL238_Ki: {svm: 0.6101, chemeleon: 0.6268}
CHEMBL239_EC50: {svm: 0.6776, chemeleon: 0.7168}
CHEMBL244_Ki: {svm: 0.7152, chemeleon: 0.6882}
CHEMBL262_Ki: {svm: 0.7236, chemeleon: 0.6821}
CHEMBL264_Ki: {svm: 0.615, chemeleon: 0.5906}
CHEMBL2835_Ki: {svm: 0.4198, chemeleon: 0.4307}
CHEMBL287_Ki: {svm: 0.7142, chemeleon: 0.6636}
CHEMBL2971_Ki: {svm: 0.605, chemeleon: 0.6267}
CHEMBL3979_EC50: {svm: 0.6295, chemeleon: 0.6105}
CHEMBL4005_Ki: {svm: 0.6462, chemeleon: 0.6804}
CHEMBL4203_Ki: {svm: 0.8798, chemeleon: 0.8553}
CHEMBL4616_EC50: {svm: 0.6353, chemeleon: 0.726}
CHEMBL4792_Ki: {svm: 0.6334, chemeleon: 0.5744}
