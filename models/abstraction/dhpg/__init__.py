"""Deep homomorphic policy gradient (Rezaei-Shoshtari et al., 2022), and its (f, g) quantised."""
