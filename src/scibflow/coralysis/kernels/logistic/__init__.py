"""One-against-the-rest logistic regression, for many small and similar fits.

Each model minimises `penalty(w) + cost * sum(log(1 + exp(-y w.x)))`, where x ends in a constant 1
whose weight is penalised like the others.
"""
