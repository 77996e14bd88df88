"""Training one lattice across sites that keep their text."""
