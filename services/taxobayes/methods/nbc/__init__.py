"""NBC++ (Zhao et al. 2020): multinomial naive Bayes over all the k-mers of each species."""
