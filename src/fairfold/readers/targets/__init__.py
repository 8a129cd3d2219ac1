"""Reading what is to be predicted of each graph: classes, binary endpoints or measurements."""
