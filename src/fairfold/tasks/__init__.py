"""What differs between kinds of problem: the reader, the features and the metrics."""
