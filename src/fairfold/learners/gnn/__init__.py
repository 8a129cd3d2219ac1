"""Neural graph classifiers, and the lifted engine that trains them."""
