"""Training the models of whole histories."""
