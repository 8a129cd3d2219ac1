cluster: cuda
