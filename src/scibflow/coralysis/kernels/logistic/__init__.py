"""One-against-the-rest logistic regression, for many small and similar fits.

A classifier has one model per class. Each model minimises

    penalty(w) + cost * sum(log(1 + exp(-y * w.x)))

over the training samples x, with y = 1 in its class and -1 outside it. Every x ends in a constant
1, whose weight is the intercept and is penalised like the others. The product w.x is the margin.

`classifier` is the interface, and `elastic_net` and `ridge` each solve for one penalty.
"""
