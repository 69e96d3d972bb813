"""The posterior of a distribution's entropies, counting labels that have not been seen yet."""
