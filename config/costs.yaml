# Rough costs, from which a cluster job's first request follows. One that proves too small is doubled.
# A learner takes the longest name here that its import string starts with.
#
# seconds, memory: of one training, in seconds and MiB for a million elements of data. An element is
#   a node, ten edges, a token or an atom. The neural figures are from docs/speed.md.
# each: the parameter that counts the passes which `seconds` is for, and its value if none is given.
# shared: parameters that take no training of their own.
# crowding: the mean size of graph above which an element costs more, in proportion.

"": {seconds: 25, memory: 2000, each: {epochs: 200}, shared: &stopping [stop_on, patience, epochs]}
fairfold.learners: {seconds: 600, memory: 4000}
fairfold.learners.gnn: &neural {seconds: 1.5, memory: 800, each: {epochs: 200}, shared: *stopping}
fairfold.learners.gnn.baseline: {<<: *neural, seconds: 0.1, memory: 50}
fairfold.learners.gnn.diffpool: {<<: *neural, seconds: 12, memory: 2000, crowding: 30}
fairfold.learners.gnn.ecc: {<<: *neural, seconds: 8}
fairfold.learners.classic: {seconds: 100, memory: 1500}
fairfold.learners.markov: {seconds: 60, memory: 40000, each: {iterations: 100}}
